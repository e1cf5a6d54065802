from expcap.cli import run

run()
