#!/usr/bin/env bash
# DyNet's own build files predate current CUDA and Python releases, and what they install
# points back into the build folder. So this calls the compilers and packs the wheel itself.
set -euo pipefail
shopt -s nullglob

SOURCE=dyNET-2.1.2 SOURCE_SHA256=c1c1de7cdd3a60b6c6491868b0e096b38b88d4ce14ef8bd065cb76bcd9f5a8b9
# Named after the CPU wheel, so that it replaces it and pip finds `dynet38>=2.2` satisfied.
NAME=dynet38 VERSION=2.2+cuda
BUILD_TOOLS=('cython==3.0.*' 'setuptools<80' wheel numpy)
# All that the `compare` commands import. The project's other libraries would not fit in a small kit.
CHECK_LIBRARIES=(click filelock numpy pooch python-dateutil safetensors tabulate tqdm)

usage() {
    cat <<END
Usage: $0 [--arch 90] [--kit DIR] [--out DIR] [--no-install] [--jobs N] [--build-dir DIR]
       $0 --install WHEEL
       $0 --gather DIR

Build DyNet 2.1.2 with its CUDA backend, keep the wheel, and install it in place of the
CPU wheel, into the active virtual environment, else this checkout's .venv.

  --arch N         compute capability, e.g. 90 for an H100 (default: ask nvidia-smi)
  --kit DIR        build with no network, from the folder that --gather filled
  --out DIR        keeps the wheel and the libraries that it needs (default: dist)
  --no-install     only keep the wheel, as for another machine
  --jobs N         compilers to run at once (default: one per core, at most 8)
  --build-dir DIR  a rerun resumes from here; safe to delete afterwards
                   (default: ~/.cache/dynet-cuda)

  --install WHEEL  install a kept wheel; needs no network and no compiler
  --gather DIR     download what a machine with no network needs to build and check,
                   except the CUDA toolkit

PYTHON, CXX and EIGEN3_INCLUDE_DIR override the interpreter, the compiler and Eigen.
To go back to the CPU wheel: pip uninstall $NAME && pip install $NAME
END
}
die() { echo "error: $*" >&2; exit 1; }

arch='' jobs='' kit='' out=dist build=${XDG_CACHE_HOME:-$HOME/.cache}/dynet-cuda
installs=yes wheel='' gather='' words=$#
while (($#)); do
    case $1 in
        -h | --help) usage; exit ;;
        --no-install) installs=''; shift; continue ;;
        --arch) arch=${2-} ;;
        --jobs) jobs=${2-} ;;
        --kit) kit=${2-} ;;
        --out) out=${2-} ;;
        --build-dir) build=${2-} ;;
        --install) wheel=${2-} ;;
        --gather) gather=${2-} ;;
        *) die "unknown option $1; see --help" ;;
    esac
    [[ ${2-} ]] || die "$1 needs a value"
    shift 2
done
[[ -z $wheel$gather || $words == 2 ]] || die "--install and --gather take no other option"
: "${jobs:=$(($(nproc) < 8 ? $(nproc) : 8))}"
[[ $jobs =~ ^[1-9][0-9]*$ ]] || die "--jobs must be a positive integer, not $jobs"

[[ $(uname -sm) == 'Linux x86_64' ]] || die "this build needs Linux on x86-64, not $(uname -sm)"
python=${PYTHON:-${VIRTUAL_ENV:-$(dirname "$0")/../.venv}/bin/python}
command -v "$python" >/dev/null || die "no Python at $python; activate a virtual environment or set PYTHON"
python=$("$python" -c 'import os, sys; print(os.path.abspath(sys.executable))')
config() { "$python" -c "import sysconfig; print(sysconfig.$1)"; }
py=$(config 'get_config_var("py_version_nodot")') site=$(config 'get_path("platlib")')
((py >= 310 && py <= 313)) || die "$("$python" -V) is not supported; use 3.10 to 3.13"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

export PIP_DISABLE_PIP_VERSION_CHECK=1
# Installs packages for the Python $1 from the folder $2 alone. What it already has stays.
install_from() { "$1" -m pip install -q --no-index --find-links "$2" "${@:3}"; }

# Downloads into $1 all that the build reads, and any further packages that are named.
download_kit() {
    local eigen=${EIGEN3_INCLUDE_DIR:-/usr/include/eigen3} fetcher=$scratch/fetcher/bin/python
    grep -qs 'define EIGEN_MAJOR_VERSION 4' "$eigen/Eigen/src/Core/util/Macros.h" ||
        die "no Eigen 3.4 in $eigen; install it (Debian: libeigen3-dev) or set EIGEN3_INCLUDE_DIR"
    "$python" -m venv "$scratch/fetcher"
    "$fetcher" -m pip download -q --only-binary :all: -d "$1" "${BUILD_TOOLS[@]}" "${@:2}"
    install_from "$fetcher" "$1" "${BUILD_TOOLS[@]}"
    # With a hash, pip verifies the archive before it runs anything from it.
    echo "dynet==2.1.2 --hash=sha256:$SOURCE_SHA256" >"$scratch/source.txt"
    "$fetcher" -m pip download -q --no-deps --no-binary dynet --no-build-isolation --require-hashes \
        -r "$scratch/source.txt" -d "$1"
    tar czhf "$1/eigen.tar.gz" -C "$eigen" Eigen unsupported
}

# Loads the wheel $2 with the Python $1 and computes on the CPU, so it needs no GPU. Nothing is
# installed, so NVIDIA's packages are lent from the folder $3.
check_wheel() {
    local copy
    copy=$(mktemp -d -p "$scratch")
    "$1" -m zipfile -e "$2" "$copy"
    ln -s "$3/nvidia" "$copy/nvidia"
    (cd "$copy" && "$1" -E -c 'import _dynet as dy; assert dy.HAVE_CUDA
p = dy.DynetParams(); p.set_cpu_mode(); p.set_mem(16); p.init()
assert dy.sum_elems(dy.inputTensor([1.0, 2.0])).value() == 3' 2>log) ||
        die "$2 does not run here (see docs/gpu.md): $(tail -1 "$copy/log")"
}

install_wheel() {
    local folder file needed=(numpy)
    [[ -f $1 ]] || die "$1: no such wheel"
    [[ ${1##*/} == $NAME-*-cp$py-* ]] || die "$1: not a wheel of $NAME for $("$python" -V)"
    folder=$(dirname "$1")
    for file in "$folder"/nvidia_*.whl; do
        file=${file##*/}
        needed+=("${file%%-*}")
    done
    "$python" -m pip --version &>/dev/null || "$python" -m ensurepip >/dev/null
    install_from "$python" "$folder" "${needed[@]}"
    check_wheel "$python" "$1" "$site" # first, so that a wheel that works is not lost
    install_from "$python" "$folder" --force-reinstall --no-deps "$1"
    echo "Installed ${1##*/} for $python: HAVE_CUDA is true"
}

if [[ $wheel ]]; then
    install_wheel "$wheel"
    exit
elif [[ $gather ]]; then
    download_kit "$gather" "${CHECK_LIBRARIES[@]}"
    printf '%s\n' "${CHECK_LIBRARIES[@]}" >"$gather/check.txt"
    echo "Gathered $(du -sh --si --apparent-size "$gather" | cut -f1)B in $gather, for $("$python" -V)"
    exit
fi

cxx=${CXX:-g++} headers=$(config 'get_path("include")')
[[ -f $headers/Python.h ]] || die "Python's headers are missing (Debian: python3-dev)"
command -v nvcc >/dev/null || die "nvcc is not on PATH; install the CUDA toolkit"
command -v "$cxx" >/dev/null || die "no C++ compiler $cxx; install g++ or set CXX"
command -v make >/dev/null || die "make is not on PATH"
[[ -z $kit || -f $kit/eigen.tar.gz ]] || die "--kit $kit: not a folder that --gather filled"
[[ $arch ]] || arch=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | sed -n 1p) ||
    die "nvidia-smi reports no GPU; name the architecture, e.g. --arch 90"
arch=${arch/./}
grep -qxF "sm_$arch" <<<"$(nvcc --list-gpu-code)" || die "this nvcc cannot compile for --arch $arch"
cuda=$(nvcc --version | sed -n 's/.*release \([0-9.]*\),.*/\1/p')
# Ask nvcc where its toolkit is: the one on PATH may be a wrapper.
toolkit=$(nvcc --dryrun -c -x cu /dev/null 2>&1 | sed -n 's/^#\$ TOP=//p')
toolkit=$(realpath "${toolkit:-/usr}")

mkdir -p "$out" "$build/cuda-$cuda"
out=$(realpath "$out") offline=${kit:+yes} kit=${kit:+$(realpath "$kit")}
cd "$build/cuda-$cuda"
: "${kit:=$PWD/kit-$py}"
[[ -f $kit/eigen.tar.gz ]] || download_kit "$kit"
# Build tools get an environment of their own, to leave the user's alone.
tools=$PWD/tools-$py/bin/python
[[ -x tools-$py/bin/pip ]] || "$python" -m venv "tools-$py"
install_from "$tools" "$kit" "${BUILD_TOOLS[@]}"
cp "$kit"/numpy-*.whl "$out"

if [[ ! -d src ]]; then
    sha256sum --status -c <<<"$SOURCE_SHA256  $kit/$SOURCE.tar.gz" || die "$kit/$SOURCE.tar.gz is missing or damaged"
    tar xf "$kit/$SOURCE.tar.gz"
    (
        cd "$SOURCE"
        sed -i s/CudaStreamDevice/GpuStreamDevice/ dynet/devices.{h,cc} # renamed in Eigen 3.4
        sed -i /memoryClockRate/d dynet/cuda.cc                         # gone in CUDA 13; only logged
        # Makes a missing GPU a Python exception instead of an abort.
        sed -i '/cdef void initialize(/s/$/ except +/' python/_dynet.pxd
        # Upstream has this flag only in `dynet`, which cannot be imported without initialising.
        printf '\nHAVE_CUDA = True\n' >>python/_dynet.pyx
        sed 's/${HAVE_CUDA}/True/; s/${GIT_DESCRIBE}/2.1.2/' python/dynet.py.in >python/dynet.py
    )
    mv "$SOURCE" src
fi

rm -rf eigen
mkdir eigen
tar xf "$kit/eigen.tar.gz" -C eigen

# cuBLAS and cuRAND come from the toolkit, else from NVIDIA's Python packages, as PyTorch brings them.
includes="-Isrc -isystem eigen -I$toolkit/include" libs=(-lcublas -lcurand) nvidia=$site
has_libraries() { compgen -G "$nvidia/nvidia/*/lib/libcublas.so.${cuda%.*}" && compgen -G "$nvidia/nvidia/*/lib/libcurand.so.*"; }
if [[ ! -f $toolkit/include/cublas_v2.h || ! -f $toolkit/include/curand.h ]]; then
    # NVIDIA's metapackage picks the releases that match this nvcc.
    packages="cuda-toolkit[cublas,curand]==$cuda.*"
    if ! has_libraries >/dev/null; then
        [[ -z $offline ]] || die "$toolkit lacks cuBLAS or cuRAND; install them there, or pip install '$packages'"
        "$tools" -m pip download -q -d "$out" "$packages"
        install_from "$tools" "$out" "$packages"
        nvidia=$(echo "$PWD/tools-$py"/lib/python*/site-packages)
    fi
    libs=()
    for lib in "$nvidia"/nvidia/*/lib/lib{cublas,curand}.so.*; do
        includes+=" -isystem '${lib%/lib/*}/include'"
        libs+=("-L${lib%/*}" "-l:${lib##*/}")
    done
fi
# The GPU node may have them in either place. NVIDIA's packages lie beside the module, in one
# folder from CUDA 13 on.
for folder in "\$ORIGIN"/nvidia/{"cu${cuda%.*}",cublas,curand}/lib "$toolkit"/lib{64,} /usr/local/cuda/lib64; do
    libs+=("-Wl,-rpath,$folder")
done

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
	echo "  \$@"; "$tools" -m cython -2 --cplus -X c_api_binop_methods=True \$< -o py$py/_dynet.cc
	$cxx \$(FLAGS) -fPIC -O2 -fwrapv -fno-strict-aliasing -I"$headers" -c py$py/_dynet.cc -o \$@
END

root=$scratch/root info=$scratch/root/$NAME-$VERSION.dist-info
mkdir -p "$info"
# Up to GCC 12, -ffast-math flushes denormals to zero on import, as the CPU wheel does.
"$cxx" -shared -s -ffast-math "${objects[@]}" -L"$toolkit"/lib{64,} "${libs[@]}" -lcudart_static -ldl -lrt -pthread \
    -o "$root/_dynet$(config 'get_config_var("EXT_SUFFIX")')"
cp src/python/dynet{,_config,_viz}.py "$root"
cp src/LICENSE.txt "$info"
printf '%s\n' 'Metadata-Version: 2.1' "Name: $NAME" "Version: $VERSION" \
    "Summary: DyNet 2.1.2 built with CUDA $cuda for sm_$arch" 'Requires-Dist: numpy' >"$info/METADATA"
# The build tag puts the architecture in the file's name.
printf '%s\n' 'Wheel-Version: 1.0' 'Root-Is-Purelib: false' "Build: $arch" "Tag: cp$py-cp$py-linux_x86_64" >"$info/WHEEL"
"$tools" -m wheel pack "$root" -d "$scratch" >/dev/null
wheel=$NAME-$VERSION-$arch-cp$py-cp$py-linux_x86_64.whl
check_wheel "$tools" "$scratch/$wheel" "$nvidia"
mv "$scratch/$wheel" "$out"
echo "Kept $out/$wheel"
[[ -z $installs ]] || install_wheel "$out/$wheel"
