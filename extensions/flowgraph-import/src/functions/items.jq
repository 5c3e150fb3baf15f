# n8n's nodes that work on lists of items, and what its calls emit.

def or_passed(f; $items): try f catch (if type == "object" and .untranslated then error else $items end);
def item_of($node; $found): $found // fail("`\($node)` has no item for this one");
def items_of($node; $all; $has_run): if $has_run then $all else fail("`\($node)` has not run") end;
def has_failed: type == "object" and keys == ["error", "item"] and (.error | type == "object" and has("code"));
def error_text: .error | if .details | type == "object" and .untranslated then error(.details) else .message end;
def as_items: if type == "array" then . elif . == null or . == "" then [{}] else [.] end | map(objects // {data: .});

def query_entries($name; $form):
  if type == "array" and $form != "indices" then {key: (if $form == "brackets" then $name + "[]" else $name end), value: .}
  elif is_container then to_entries[] | .key as $key | .value | query_entries("\($name)[\($key)]"; $form)
  else {key: $name, value: .} end;
def as_query($form): [to_entries[] | .key as $key | .value | query_entries($key; $form)] | from_entries;

# Null counts as 0 among numbers. What cannot be compared goes last, where n8n mostly leaves it.
def sort_key($name; $items; $position):
  (if $position == 0 then $items | require([$name]) end) as $_ | lookup($name) | if . == null and any($items[:100][]; lookup($name) | type == "number") then 0 elif is_nullish then [] else folded end;
def require_lists($names): if any(lookup($names[]); . != undefined and (is_container | not)) then fail("the field is no array") end;
def compared($names):
  [$names[] as $name | lookup($name) | if . == undefined then fail("an item lacks the field `\($name | label_of)`") end];

def split_fields($names; $targets; $rest):
  if $targets != [] and ($targets | length) != ($names | length) then fail("each field to split needs a destination") end
  | [lookup($names[]) | if . == undefined then [] elif is_container then own_values else [.] end] as $columns
  | [range($columns | map(length) | max // 0) as $row
    | reduce range($names | length) as $at ($rest // {}; if $row < ($columns[$at] | length) then
      $columns[$at][$row] as $value
      | if $rest == null and $targets == [] and ($names | length) == 1 and ($value | is_container) then . + ($value | spread)
        else .[$targets[$at] // $names[$at] | label_of] = $value end end)];

def column($name; $keep_missing; $merge_lists):
  [.[] | lookup($name) | as_null | if $keep_missing then . else values | if type == "array" then map(values) end end
    | if $merge_lists and type == "array" then .[] end];
def keys_among($names; $wanted): map(with_entries(select(.key | IN($names[]) == $wanted)) | select(. != {}));

def is_blank: is_nullish or . == "";
def summary_label: label_of | gsub("[\\[\\]\"]"; "") | gsub("[ .]"; "_");
def summary($fields):
  . as $items | reduce $fields[] as $field ({}; $field.by as $by
    | .[({append: "appended", concatenate: "concatenated", countUnique: "unique_count"}[$by] // $by) + "_" + ($field.of | summary_label)] =
      ($items | map(lookup($field.of) | select($field.empty and $by != "min" and $by != "max" or (is_blank | not)))
      | if $by == "append" then defined
        elif $by == "concatenate" then map(json_text(.)) | join($field.separator)
        elif $by == "count" then length
        elif $by == "countUnique" then (map(select(is_container)) | length) + (map(select(is_container | not)) | unique | length)
        elif $by == "sum" then map(numbers) | add // 0
        elif $by == "average" then map(numbers) | if . == [] then null else add / length end
        else reduce .[] as $value (null;
          if . == null or (if $by == "min" then gt($value) else lt($value) end) then $value end) end));
def groups($name; $skip_empty; $text_keys):
  map({key: (lookup($name) | if is_container then stringify end), item: .} | select($skip_empty and (.key | is_blank) | not)
    | if $text_keys then .key |= string end)
  | indexed | group_by(.[0].key) | sort_by(.[0] | if $text_keys and (.[0].key | is_index) then [0, (.[0].key | tonumber)] else [1, .[1]] end)
  | map({key: .[0][0].key, items: map(.[0].item)});
def summaries($fields; $by; $skip_empty; $text_keys):
  if $by == [] then [summary($fields)]
  else [groups($by[0]; $skip_empty; $text_keys)[] | .key as $key | .items | summaries($fields; $by[1:]; $skip_empty; $text_keys)[]
    | if $key != undefined then .[$by[0] | summary_label] = $key end] end;
def nested_summary($fields; $by; $skip_empty):
  if $by == [] then summary($fields)
  else groups($by[0]; $skip_empty; true) | map({key, value: (.items | nested_summary($fields; $by[1:]; $skip_empty))}) | from_entries end;

def remembered($question; $answer; $turns): (. // []) + [{human: $question, ai: $answer}] | .[-$turns:];
def transcript:
  if is_empty then "" else "\n\nThe conversation so far:\n" + (map("Human: \(.human)\nAI: \(.ai)") | join("\n")) end;
