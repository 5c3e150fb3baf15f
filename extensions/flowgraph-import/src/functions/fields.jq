# The fields of n8n's items. A name is a dotted path, or an array of keys.

def path_in($name):
  if $name | type == "array" then $name
  else ($name | string) as $name | if type == "object" and has($name) then [$name]
    else [$name | scan("\\[\"[^\"]*\"\\]|\\['[^']*'\\]|[^.\\[\\]]+") | if startswith("[") then .[2:-2] end]
      | if . == [] then [$name] end end end;
def label_of: if type == "array" then .[0] else string end;
def names: if type == "array" then map(string) else string | split(",") | map(trim | select(. != "")) end;
def lookup($name): reduce path_in($name)[] as $key (.; maybe(member($key)));
def put_at($path; $value):
  if $path == [] then $value else $path[0] as $key
    | if is_container then . elif $key | is_index then [] else {} end
    | if type == "object" then .[$key] |= put_at($path[1:]; $value)
      elif $key | is_index then .[$key | tonumber] |= put_at($path[1:]; $value) end end;
def put($name; $value): put_at(path_in($name); $value);
def put_all($fields): reduce ($fields | to_entries[]) as {$key, $value} (.; put($key; $value));
def remove_at($path):
  $path[0] as $key | if type == "object" and has($key) then
    (if $path | length == 1 then del(.[$key]) else .[$key] |= remove_at($path[1:]) end)
  elif type == "array" and ($key | is_index) and ($key | tonumber) < length then
    .[$key | tonumber] |= if $path | length == 1 then null else remove_at($path[1:]) end end;
def without($names): reduce $names[] as $name (.; remove_at(path_in($name)));
def put_defined($name; $value): if $value == undefined then put($name; null) | without([$name]) else put($name; $value | defined) end;
def picked($names; new_name):
  . as $all | reduce $names[] as $name ({}; ($all | lookup($name)) as $value
    | if $value != undefined then put($name | new_name; $value) end);
def last_key: . as $name | null | [path_in($name)[-1]];
def require($names):
  . as $all | first($names[] as $name | select($all != [] and ($all | all(lookup($name) == undefined)))
    | fail("no item has the field `\($name | label_of)`")) // .;

def mismatch($wanted): fail("this needs a value of type \($wanted), and the \(type) cannot be made one");
def loosely_parsed:
  . as $text | try parsed catch ($text | gsub("(?<kept>\"(?:[^\"\\\\]|\\\\.)*\")|'(?<quoted>(?:[^'\\\\]|\\\\.)*)'|(?<key>[A-Za-z_$][\\w$]*)(?=\\s*:)|,(?=\\s*[}\\]])";
    if .quoted then .quoted | gsub("\\\\'"; "'") | "\"" + gsub("(?<!\\\\)\""; "\\\"") + "\"" elif .key then .key | tojson else .kept // "" end)
    | try parsed catch null);
def as_string(f): attempt(f) | if_present(if is_container then stringify else string end);
def loose_number(f): guarded(f) | if is_nullish or type == "number" then . elif number | isnan then mismatch("number") else number end;
def as_number(f): loose_number(f) | as_null;
def boolean_or(otherwise):
  if_present(if type == "boolean" then .
    elif type == "string" and (ascii_downcase | . == "true" or . == "false") then ascii_downcase == "true"
    elif (type != "string" or trim != "") and (number | . == 0 or . == 1) then number == 1 else otherwise end);
def as_boolean(f): attempt(f) | boolean_or(mismatch("boolean"));
def as_array(f): attempt(f) | if_present(. as $value | if type == "string" then loosely_parsed end | arrays // ($value | mismatch("array")));
def as_object(f): attempt(f) | if_present(. as $value | if type == "string" then loosely_parsed end | objects // ($value | mismatch("object")));
def or_kept(f; convert): attempt(f) | . as $value | try convert catch $value;
def number_if_any(f): guarded(f) | if is_nullish | not then or_kept(defined; as_number(.)) end;
def as_json(f): attempt(f) | if type == "string" then try parsed catch fail("this is not JSON") end;

def renamed($item; $old; $new):
  ($item | lookup($old)) as $value | if $old != $new and $value != undefined then put($new; $value) | without([$old]) end;
def renamed_keys(rename; $depth):
  if type == "object" then with_entries(.key |= rename) end
  | if is_container and $depth != 0 then map_values(renamed_keys(rename; $depth - 1)) end;
