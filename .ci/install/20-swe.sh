# The container runtimes that the image back ends are tested against, and the official harness that we must agree with.
apt_install python3-venv skopeo umoci podman runc busybox
swe_tools="${XDG_CACHE_HOME:-$HOME/.cache}/promptgrid-ci"
[ -x "$swe_tools/apptainer/bin/apptainer" ] ||
  micromamba create -q -y -p "$swe_tools/apptainer" -c conda-forge apptainer=1.4.5
export APPTAINER_BIN_DIR="$swe_tools/apptainer/bin"
python3 -m venv "$swe_tools/swebench"
"$swe_tools/swebench/bin/pip" install -q swebench==4.1.0 pytest
export SWEBENCH_PYTHON="$swe_tools/swebench/bin/python"
