#!/bin/sh
# Sets up, then trains the character LSTM for a minute on the file $TEXT, or on fortune cookies.
. "$(dirname -- "$0")/common.sh"

# The files that are mostly English prose.
PROSE='computers cookie definitions education food fortunes humorists kids law literature love
  medicine miscellaneous people pets platitudes politics science songs-poems sports wisdom work'

text=${TEXT:-}
if [ -n "$text" ]; then
  # Some shells leave the tilde of TEXT=~/file as it is.
  case $text in \~/*) text=${HOME:-}/${text#??} ;; esac
  [ -e "$text" ] || fail "TEXT is $text, which does not exist"
  sh scripts/setup.sh
else
  sh scripts/setup.sh text
  folder=$(fortune_folder) || fail 'no fortune cookies were found. Use: make run TEXT=file'
  text=build/fortunes.txt
  mkdir -p build
  for name in $PROSE; do
    # A lone % parts two cookies, and backspaces underline.
    if [ -f "$folder/$name" ]; then LC_ALL=C sed 's/^%$//' "$folder/$name" | LC_ALL=C tr -d '\007\010'; fi
  done >"$text"
fi

exec bin/clth examples/char_lstm.lua -text "$text" -seconds 60
