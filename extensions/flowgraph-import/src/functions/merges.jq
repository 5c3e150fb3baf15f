# n8n's Merge and Compare Datasets. A record is {json, from}, where `from` has the positions of the
# input items that it was made of.

def records:
  [foreach .[] as $input ({next: 0}; {start: .next, next: (.next + ($input | length))};
    .start as $start | $input | indexed | map({json: .[0], from: [$start + .[1]]}))];
def traced: map(.json + {__origin: .from});
def or_empty: if . == [] then [{}] else [.] | records[0] | traced end;

def overlaid($b; $clash):
  if (type == "object" and ($b | type) == "object") or (type == "array" and ($b | type) == "array") then
    reduce ($b | to_entries[]) as {$key, $value} (.;
      if $clash.overrideEmpty and ($value == null or $value == "") and has($key) then .
      elif $clash.mergeMode == "shallowMerge" then .[$key] = $value
      else .[$key] |= overlaid($value; $clash) end)
  else $b end;
def suffixed($number): .json |= with_entries(.key += "_\($number)");
def combined($clash):
  ($clash.resolveClash // "") as $rule | {from: map(.from[]), json: (
    if $rule == "addSuffix" then indexed | map(.[1] as $at | .[0] | suffixed($at + 1))
    elif $rule | startswith("preferInput") then . + [.[$rule[11:] | tonumber - 1] | values] end
    | reduce .[].json as $next ({}; overlaid($next; $clash)))};
def by_position($unpaired; $clash):
  (map(length) | if $unpaired then max else min end) as $count
  | [range($count) as $at | map(.[$at] // {json: {}, from: []}) | combined($clash)];
def crossed($clash):
  if $clash.resolveClash == "preferInput1" then [.[1][] as $b | .[0][] | [., $b]] else [.[0][] as $a | .[1][] | [$a, .]] end
  | map(combined($clash));

def resembles($b; $lenient):
  def is_void: . == null or . == "" or . == [];
  def stands_for($b):
    if type == "number" then string == $b
    elif type == "boolean" then ($b | folded) as $b | $b == tostring or $b == number or $b == (number | tostring)
    elif is_container and ($b | type) == "string" then . == ($b | try parsed catch null)
    else false end
    or $lenient and (. == null and ($b == 0 or $b == "0") or is_void and $b == undefined);
  . as $a | . == $b or (is_void and ($b | is_void) and (type_of != ($b | type_of) or . == null or $b == null))
  or stands_for($b) or ($b | stands_for($a));
def key_of($names): [.json | lookup($names[])] | if any(. == undefined) then null end;
def key_text: walk(if type == "object" then to_entries | sort_by(.key) | from_entries end) | tojson;
def matches($left; $right; $first_only; $fuzzy):
  .[1] as $others | ($others | indexed | map(.[0] |= key_of($right) | select(.[0]))) as $keyed
  | (if $fuzzy then {} else $keyed | group_by(.[0]) | map({key: (.[0][0] | key_text), value: map(.[1])}) | from_entries end) as $index
  | (.[0] | map({record: ., partners: (key_of($left) as $key | if $key == null then []
      elif $fuzzy then [$keyed[] | select([$key, .[0]] | transpose | all(.[1] as $b | .[0] | resembles($b; $fuzzy == "lenient"))) | .[1]]
      else $index[$key | key_text] // [] end | if $first_only then .[:1] end)})) as $found
  | (reduce $found[].partners[] as $at ([]; .[$at] = true)) as $taken
  | {pairs: [$found[] | .record as $record | .partners[] | [$record, $others[.]]],
    paired: [$others | indexed[] | select($taken[.[1]]) | .[0]],
    left: [$found[] | select(.partners == []) | .record],
    right: [$others | indexed[] | select($taken[.[1]] | not) | .[0]]};
def by_fields($keep; $from; $clash; find):
  def lone($number): if $clash.resolveClash == "addSuffix" then map(suffixed($number)) end;
  if any(. == []) then
    (if $keep == "keepMatches" then []
    elif $keep == "enrichInput1" or $keep == "keepNonMatches" and $from == "input1" then .[0]
    elif $keep == "enrichInput2" or $keep == "keepNonMatches" and $from == "input2" then .[1] else add end)
  else find | ({resolveClash: (if $keep == "enrichInput2" then "preferInput1" else null end)} + $clash) as $rule
    | if $keep == "keepNonMatches" then
      (if $from == "input1" then .left elif $from == "input2" then .right
      else (.left | map(.json._source = "input1")) + (.right | map(.json._source = "input2")) end)
    elif $keep == "keepMatches" and $from == "input1" then .pairs | map(.[0])
    elif $keep == "keepMatches" and $from == "input2" then .paired
    else (.pairs | map(combined($rule))) + if $keep == "keepEverything" then .left + .right
      elif $keep == "enrichInput1" then .left | lone(1) elif $keep == "enrichInput2" then .right | lone(2) else [] end end end;
def key_index($name): INDEX(.[] | select(.json | lookup($name) | is_nullish | not); .json | lookup($name) | string);
def by_key($left; $right; $overwrite):
  (.[1] | key_index($right)) as $index | .[0] | map((.json | lookup($left) | if_present($index[string])) as $other
    | if $other then .from += $other.from | .json |= reduce ($other.json | to_entries[]) as {$key, $value} (.;
      if $overwrite == "always" or (has($key) | not) or $overwrite == "blank" and (.[$key] | is_blank) then .[$key] = $value end) end);
def with_key($left; $right; $wanted):
  (.[1] | key_index($right)) as $index | .[0] | map(select((.json | lookup($left) | if_present($index[string]) != null) == $wanted));

def differences($keys; $skipped; $fuzzy; $sides):
  def both($key): {($sides[0]): (.[0] | get($key)), ($sides[1]): (.[1] | get($key))};
  . as $pair | map(without($skipped)) as $rest
  | reduce (map(keys_unsorted[]) | distinct[]) as $key ({keys: (.[0] | picked($keys; [label_of])), same: {}, different: {}};
    ($pair | map(member($key))) as [$a, $b] | [$skipped[] | label_of | select(startswith($key + ".")) | .[($key | length) + 1:]] as $inner
    | if $a == $b or $fuzzy and ($a | resembles($b; $fuzzy == "lenient")) then .same[$key] = ($a | if . == undefined then $b end)
      elif $key | IN($skipped[] | label_of) then .skipped[$key] = ($pair | both($key))
      else .different[$key] = ($rest | both($key))
        | if $inner != [] then .skipped[$key] = ($pair | both($key) | map_values(picked($inner; .))) end end);
def agree($skipped; $fuzzy):
  map(.json | without($skipped)) as [$a, $b]
  | if $fuzzy then $a | to_entries | all(.key as $key | .value | resembles($b | member($key); $fuzzy == "lenient")) else $a == $b end;
def sorted_out($skipped; $fuzzy; $same_from; resolve):
  def to($output): map({output: $output, item: .json, __origin: .from});
  (.pairs | map({pair: ., agree: agree($skipped; $fuzzy)})) as $judged
  | (.left | to(0)) + ($judged | map(select(.agree).pair) | unique_by(.[0].from) | map(.[$same_from]) | to(1))
  + ($judged | map(select(.agree | not).pair | {json: (map(.json) | resolve), from: map(.from[])}) | to(2)) + (.right | to(3));
def mixed($except): .[1] as $other | reduce $except[] as $name (.[0]; put($name; $other | lookup($name) | as_null));
def with_fields($left; $right): (.[0] | map(.json) | require($left)) as $_ | (.[1] | map(.json) | require($right)) as $_ | .;
