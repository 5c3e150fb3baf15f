# The operands and tests of n8n's If, Filter and Switch.

def strictly($wanted): if is_nullish or type == $wanted then . else fail("a strict condition needs the type \($wanted), not \(type)") end;
def strict($wanted; f): attempt(f) | strictly($wanted);
def strict_number(f): guarded(f) | strictly("number");
def loose_boolean(f): attempt(f) | boolean_or(truthy);
def as_ms(f):
  attempt(f) | if_present(if . == "" then null else
    try to_time.ms catch (if type == "object" then error else fail("a condition needs a date") end) end);
def exists: is_nullish or is_nan | not;
def both_times($b; test): . != null and $b != null and ([., $b] | test);
def folded: if type == "string" then downcase end;
def output_number($count):
  number | if isnan or . < 0 or . >= $count or . != floor then fail("the switch has no such output") end;
def or_false(f): try f catch (if type == "object" and .untranslated then error else false end);
