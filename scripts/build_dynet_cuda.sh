#!/usr/bin/env bash
# DyNet's own build files predate current CUDA and Python releases, and what they install
# points back into the build folder. So this calls the compilers and packs the wheel itself.
set -euo pipefail

SOURCE_SHA256=c1c1de7cdd3a60b6c6491868b0e096b38b88d4ce14ef8bd065cb76bcd9f5a8b9
# Named after the CPU wheel, so that it replaces it and pip finds `dynet38>=2.2` satisfied.
NAME=dynet38 VERSION=2.2+cuda

usage() {
    cat <<END
Usage: $0 [--arch 90] [--jobs N] [--build-dir DIR]

Build DyNet 2.1.2 with its CUDA backend and install it in place of the CPU wheel,
into the active virtual environment, else this checkout's .venv.

  --arch N         compute capability, e.g. 90 for an H100 (default: ask nvidia-smi)
  --jobs N         compilers to run at once (default: one per core, at most 8)
  --build-dir DIR  a rerun resumes from here; safe to delete afterwards
                   (default: ~/.cache/dynet-cuda)

PYTHON, CXX and EIGEN3_INCLUDE_DIR override the interpreter, the compiler and Eigen.
To go back to the CPU wheel: pip uninstall $NAME && pip install $NAME
END
}
die() { echo "error: $*" >&2; exit 1; }

arch='' jobs='' build=${XDG_CACHE_HOME:-$HOME/.cache}/dynet-cuda
while (($#)); do
    case $1 in
        -h | --help) usage; exit ;;
        --arch) arch=${2-} ;;
        --jobs) jobs=${2-} ;;
        --build-dir) build=${2-} ;;
        *) die "unknown option $1; see --help" ;;
    esac
    [[ ${2-} ]] || die "$1 needs a value"
    shift 2
done
: "${jobs:=$(($(nproc) < 8 ? $(nproc) : 8))}"
[[ $jobs =~ ^[1-9][0-9]*$ ]] || die "--jobs must be a positive integer, not $jobs"

[[ $(uname -sm) == 'Linux x86_64' ]] || die "this build needs Linux on x86-64, not $(uname -sm)"
python=${PYTHON:-${VIRTUAL_ENV:-$(dirname "$0")/../.venv}/bin/python}
cxx=${CXX:-g++}
command -v "$python" >/dev/null || die "no Python at $python; activate a virtual environment or set PYTHON"
python=$("$python" -c 'import os, sys; print(os.path.abspath(sys.executable))')
config() { "$python" -c "import sysconfig; print(sysconfig.$1)"; }
py=$(config 'get_config_var("py_version_nodot")') headers=$(config 'get_path("include")')
((py >= 310 && py <= 313)) || die "$("$python" -V) is not supported; use 3.10 to 3.13"
[[ -f $headers/Python.h ]] || die "Python's headers are missing (Debian: python3-dev)"
command -v nvcc >/dev/null || die "nvcc is not on PATH; install the CUDA toolkit"
command -v "$cxx" >/dev/null || die "no C++ compiler $cxx; install g++ or set CXX"
command -v make >/dev/null || die "make is not on PATH"
eigen=$(realpath -m "${EIGEN3_INCLUDE_DIR:-/usr/include/eigen3}")
grep -qs 'define EIGEN_MAJOR_VERSION 4' "$eigen/Eigen/src/Core/util/Macros.h" ||
    die "no Eigen 3.4 in $eigen; install it (Debian: libeigen3-dev) or set EIGEN3_INCLUDE_DIR"
[[ $arch ]] || arch=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | sed -n 1p) ||
    die "nvidia-smi reports no GPU; name the architecture, e.g. --arch 90"
arch=${arch/./}
grep -qxF "sm_$arch" <<<"$(nvcc --list-gpu-code)" || die "this nvcc cannot compile for --arch $arch"
cuda=$(nvcc --version | sed -n 's/.*release \([0-9.]*\),.*/\1/p')
# Ask nvcc where its toolkit is: the one on PATH may be a wrapper.
toolkit=$(nvcc --dryrun -c -x cu /dev/null 2>&1 | sed -n 's/^#\$ TOP=//p')
toolkit=$(realpath "${toolkit:-/usr}")

mkdir -p "$build/cuda-$cuda"
cd "$build/cuda-$cuda"
# Build tools get an environment of their own, to leave the user's alone.
tools=tools-$py
[[ -x $tools/bin/pip ]] || "$python" -m venv "$tools"
pip() { "$tools/bin/python" -m pip --disable-pip-version-check "$@"; }
pip install -q 'pip>=23.1' 'cython==3.0.*' 'setuptools<80' wheel

if [[ ! -d src ]]; then
    # With a hash, pip verifies the archive before it runs anything from it.
    echo "dynet==2.1.2 --hash=sha256:$SOURCE_SHA256" >source.txt
    pip download -q --no-deps --no-binary dynet --no-build-isolation --require-hashes -r source.txt
    tar xf dyNET-2.1.2.tar.gz
    (
        cd dyNET-2.1.2
        sed -i s/CudaStreamDevice/GpuStreamDevice/ dynet/devices.{h,cc} # renamed in Eigen 3.4
        sed -i /memoryClockRate/d dynet/cuda.cc                         # gone in CUDA 13; only logged
        # Makes a missing GPU a Python exception instead of an abort.
        sed -i '/cdef void initialize(/s/$/ except +/' python/_dynet.pxd
        # Upstream has this flag only in `dynet`, which cannot be imported without initialising.
        printf '\nHAVE_CUDA = True\n' >>python/_dynet.pyx
        sed 's/${HAVE_CUDA}/True/; s/${GIT_DESCRIBE}/2.1.2/' python/dynet.py.in >python/dynet.py
    )
    mv dyNET-2.1.2 src
fi

includes="-Isrc -isystem eigen -I$toolkit/include" requires=(numpy)
ln -sfn "$eigen" eigen
if [[ -f $toolkit/include/cublas_v2.h && -f $toolkit/include/curand.h ]]; then
    libs=(-lcublas -lcurand "-Wl,-rpath,$toolkit/lib64:$toolkit/lib")
else
    # NVIDIA's metapackage picks the releases that match this nvcc.
    requires+=("cuda-toolkit[cublas,curand]==$cuda.*")
    pip install -q "${requires[1]}"
    site=$(echo "$tools"/lib/python*/site-packages) libs=()
    for lib in "$site"/nvidia/*/lib/lib{cublas,curand}.so.*; do
        dir=${lib%/lib/*}
        includes+=" -isystem $dir"/include
        # Relative to the module, as pip will put the same packages beside it.
        libs+=("-L$dir/lib" "-l:${lib##*/}" "-Wl,-rpath,\$ORIGIN${dir#"$site"}/lib")
    done
fi

# The CPU wheel's instruction set, not -march=native: GPU nodes often differ from the build host.
simd='-mavx2 -mfma'
# The units that DyNet's CMakeLists.txt lists under this name.
units() { sed -n "/^set($1/,/)/p" src/dynet/CMakeLists.txt | sed '1d; s/\.cc//; s/)//' | xargs; }
objects=("py$py/_dynet.o")
for unit in $(units dynet_library_SRCS) cuda; do objects+=("cpu/$unit.o"); done
# Parsing Eigen dominates a small unit, so the kernels are compiled in four batches.
mkdir -p cpu "sm_$arch" "py$py"
read -ra kernels <<<"$(units dynet_gpu_mergeable_SRCS)"
for batch in 0 1 2 3; do
    objects+=("sm_$arch/kernels$batch.o")
    [[ -f src/dynet/kernels$batch.cu ]] || for ((i = batch; i < ${#kernels[@]}; i += 4)); do
        echo "#include \"${kernels[i]}.cc\""
    done >"src/dynet/kernels$batch.cu"
done
objects+=("sm_$arch/gpu-ops.o")

echo "Compiling for sm_$arch with CUDA $cuda in $PWD"
make -s -j "$jobs" -f - "${objects[@]}" <<END
FLAGS = -std=c++14 -w -DNDEBUG -DHAVE_CUDA -DEIGEN_USE_GPU -DEIGEN_FAST_MATH $includes
.DELETE_ON_ERROR:
cpu/%.o: src/dynet/%.cc
	echo "  \$@"; $cxx \$(FLAGS) -fPIC -Ofast -fno-finite-math-only -funroll-loops $simd -c \$< -o \$@
sm_$arch/%.o: src/dynet/%.cu
	echo "  \$@"; nvcc -ccbin $cxx \$(FLAGS) -Xcompiler -fPIC -O1 -arch=sm_$arch --expt-relaxed-constexpr -c \$< -o \$@
py$py/_dynet.o: src/python/_dynet.pyx
	echo "  \$@"; $tools/bin/python -m cython -2 --cplus -X c_api_binop_methods=True \$< -o py$py/_dynet.cc
	$cxx \$(FLAGS) -fPIC -O2 -fwrapv -fno-strict-aliasing -I"$headers" -c py$py/_dynet.cc -o \$@
END

stage=$(mktemp -d wheel.XXXXXX)
trap 'rm -rf "$stage"' EXIT
info=$stage/root/$NAME-$VERSION.dist-info
mkdir -p "$info"
# Up to GCC 12, -ffast-math flushes denormals to zero on import, as the CPU wheel does.
"$cxx" -shared -ffast-math "${objects[@]}" -L"$toolkit"/lib{64,} "${libs[@]}" -lcudart_static -ldl -lrt -pthread \
    -o "$stage/root/_dynet$(config 'get_config_var("EXT_SUFFIX")')"
cp src/python/dynet{,_config,_viz}.py "$stage/root"
cp src/LICENSE.txt "$info"
printf '%s\n' 'Metadata-Version: 2.1' "Name: $NAME" "Version: $VERSION" \
    "Summary: DyNet 2.1.2 built with CUDA $cuda for sm_$arch" "${requires[@]/#/Requires-Dist: }" >"$info/METADATA"
printf '%s\n' 'Wheel-Version: 1.0' 'Root-Is-Purelib: false' "Tag: cp$py-cp$py-linux_x86_64" >"$info/WHEEL"
"$tools/bin/python" -m wheel pack "$stage/root" -d "$stage" >/dev/null

# Needs no GPU. The first call keeps a module that cannot load from replacing one that works.
check='import _dynet as dy; assert dy.HAVE_CUDA
p = dy.DynetParams(); p.set_cpu_mode(); p.set_mem(16); p.init()
assert dy.sum_elems(dy.inputTensor([1.0, 2.0])).value() == 3'
pip --python "$python" install -q "${requires[@]}"
ln -s "$(config 'get_path("platlib")')/nvidia" "$stage/root/nvidia"
(cd "$stage/root" && "$python" -c "$check" 2>log) || die "the built module fails: $(tail -1 "$stage/root/log")"
pip --python "$python" install -q --force-reinstall --no-deps "$stage"/*.whl
"$python" -I -c "$check" 2>"$stage/log" || die "the installed module fails: $(tail -1 "$stage/log")"
echo "Installed $NAME $VERSION (sm_$arch) for $python: HAVE_CUDA is true"
