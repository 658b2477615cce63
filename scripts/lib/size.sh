# shellcheck shell=bash
# The library's size, as docs/size.md describes it. Source it after common.sh.

sized=bench/build

# build_sized full|minimal: leaves that library in $sized, stripped, and compressed beside it.
build_sized() {
  local flags=()
  [[ $1 == full ]] || read -ra flags <<<"$(CARPEL_FEATURES='' feature_flags)"
  mkdir -p $sized
  cargo build --release --locked --package carpel-ffi "${flags[@]}"
  strip -o "$sized/$1.so" "$(target_folder)/release/libcarpel_ffi.so"
  gzip -9 --keep --force "$sized/$1.so"
}

# test_size [full|minimal]: checks that library, or both.
test_size() {
  local name budget bytes status=0
  [[ $(uname -sm) == "Linux x86_64" ]] || die "the size budget is for Linux on x86-64."
  while read -r -u 3 name budget; do
    [[ ${1:-$name} == "$name" ]] || continue
    build_sized "$name"
    bytes=$(wc -c <"$sized/$name.so")
    echo "The $name library has $bytes bytes, $(wc -c <"$sized/$name.so.gz") compressed."
    if ((bytes > budget)); then
      echo "error: that is $((bytes - budget)) more than tests/size-budget.tsv allows."
      status=1
    fi
  done 3<tests/size-budget.tsv
  return $status
}
