# The plugin's launcher: sh plugin.sh PLUGIN_FOLDER HOST. It runs the copy of expcap that the plugin carries.
# It always exits 0, because hosts treat other codes as a reason to block the user.
started_in=$PWD
until [ -f AGENTS.expcap.md ]; do # Python is not even started in a project that has not opted in.
  [ . -ef .. ] && exit 0
  cd -P .. || exit 0
done
cd "$1" || exit 0 # From here, no file of the project can choose which Python runs.
for python in python3 python py; do
  "$python" -I -S -X lazy_site hooks/plugin.py "$started_in" "$2" 2>/dev/null && break
done
exit 0
