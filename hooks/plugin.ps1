# It does for PowerShell what plugin.sh does for sh, and it too always exits 0.
# The hook's line sets $plugin and $hostName.
$ErrorActionPreference = 'SilentlyContinue'
$startedIn = Get-Item -Force -LiteralPath .
$folder = $startedIn
while ($folder -and -not (Test-Path -LiteralPath (Join-Path $folder.FullName AGENTS.expcap.md))) { $folder = $folder.Parent }
if (-not $folder) { exit 0 }
Set-Location -LiteralPath $plugin
# The dot keeps a path from ending in a backslash, which Windows PowerShell would pass on wrongly.
foreach ($python in Get-Command py, python3, python -CommandType Application) {
  & $python -I -S -X lazy_site hooks/plugin.py (Join-Path $startedIn.FullName .) $hostName 2>$null
  if ($LASTEXITCODE -eq 0) { break }
}
exit 0
