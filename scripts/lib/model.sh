# shellcheck shell=bash
# Serves a real model with llama.cpp. Source it after toolchains.sh.
# shellcheck disable=SC2154  # `toolchains` is set there.

# with_llama_server TOOLCHAIN GGUF CONTEXT_TOKENS COMMAND...
# Runs COMMAND while the llama-server of `model` or `on-device` serves GGUF on a free loopback port.
# The server's address, such as http://127.0.0.1:40123, is in $LLAMA_SERVER_URL.
with_llama_server() (
  local log server polls=0 url=
  log=$(mktemp)
  "$toolchains/$1/bin/llama-server" --model "$2" --ctx-size "$3" --parallel 1 --no-webui \
    --host 127.0.0.1 --port 0 >"$log" 2>&1 &
  server=$!
  # shellcheck disable=SC2064  # The variables are gone by the time that the trap runs.
  trap "kill $server 2>/dev/null && wait $server || true; rm -f '$log'" EXIT

  # The server prints its address once the model is loaded.
  until [[ -n $url ]]; do
    kill -0 "$server" 2>/dev/null || die "llama-server stopped:"$'\n'"$(tail -n 20 "$log")"
    [[ $((polls += 1)) -le 1500 ]] || die "llama-server did not start in five minutes."
    sleep 0.2
    url=$(sed -n 's/.*server is listening on \(http:[0-9.:/]*\).*/\1/p' "$log")
  done
  LLAMA_SERVER_URL=$url "${@:4}"
)
