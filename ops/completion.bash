# shellcheck shell=bash disable=SC2207
# Completion of ksweep and ksweep-worker, for bash and zsh. The words come from the programs' own --help.
if [[ -n ${ZSH_VERSION-} ]]; then
  autoload -U +X bashcompinit compinit && bashcompinit
  command -v compdef >/dev/null || compinit -i
fi

_ksweep_complete() {
  local program=${COMP_WORDS[0]/#\~/$HOME} word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
  local help commands subcommand='' words='' i
  help=$("$program" --help 2>/dev/null)
  commands=$(sed -n 's/^  \([a-z][a-z]*\)  .*/\1/p' <<<"$help")
  for ((i = 1; i < COMP_CWORD; i++)); do
    grep -qxF -- "${COMP_WORDS[i]}" <<<"$commands" || continue
    subcommand=${COMP_WORDS[i]}
    help=$("$program" "$subcommand" --help 2>/dev/null)
    break
  done
  if [[ $word == -* ]]; then
    words=$(awk '/^  -/ {print $1}' <<<"$help" | tr , '\n')
  elif [[ $before == -* ]] && grep -q -- "^  ${before} [A-Z]" <<<"$help"; then
    words=$(grep -- "^  $before " <<<"$help" | sed -n 's/.*:{\([^}]*\)}.*/\1/p' | tr , '\n')
  elif [[ -z $subcommand ]]; then
    words=$commands
  fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _ksweep_complete ksweep ksweep-worker
