# What each flow starts with.
item:
  type: object
  additionalProperties: false
  required: [name, count, amount, price, status, level, score, paid_at, sent_ms, delay_minutes, tags, lines, phone, customer, is_new]
  properties:
    name: {type: string}
    count: {type: integer}
    amount: {type: string, pattern: '^\d+\.\d{2}$'}
    price: {type: number}
    status: {enum: [paid, open, failed]}
    level: {enum: [low, medium, high]}
    score: {type: number, minimum: 0, maximum: 1}
    paid_at: {type: string, format: date-time}
    sent_ms: {type: integer}
    delay_minutes: {type: integer}
    tags: {type: array, items: {type: string}}
    lines:
      type: array
      items: {type: object, additionalProperties: false, required: [sku, units], properties: {sku: {type: string}, units: {type: integer}}}
    phone: {type: [string, "null"]}
    customer: {type: object, additionalProperties: false, required: [email], properties: {email: {type: string}}}
    is_new: {type: boolean}
    note: {type: string}
    spend: {type: integer}
    wants_mail: {type: boolean}
    extras: {type: array, items: {type: string}}

contracts:
  - name: send
    effect: read
    input_schema:
      type: object
      required: [text]
      properties:
        text: {type: string}
        cents: {type: integer}
        since: {type: string, format: date-time}
        state: {enum: [paid, open]}
        total: {type: string, pattern: '^\d+\.\d{2}$'}
        limit: {type: integer, maximum: 100}
    output_schema: {type: object, additionalProperties: false, required: [receipt], properties: {receipt: {type: string}}}
  - name: list
    effect: read
    output_schema: {type: array, items: {type: object, additionalProperties: false, required: [id], properties: {id: {type: integer}}}}

# A case is a binding for HERE, its findings (a warning with `?`), and what the fixes make of it.
bindings:
  - node: {kind: transform, config: {value: HERE}}
    at: [value]
    cases:
      - ['="Total " + item.count', type_mismatch, '="Total " + (item.count | tostring)']
      - ['=.count + " of " + nodes.start.item["count"]', type_mismatch, '=(.count | tostring) + " of " + (nodes.start.item["count"] | tostring)']
      - ['=item.amount + 5', type_mismatch, '=(item.amount | tonumber) + 5']
      - ['=item.paid_at - 86400', type_mismatch, '=(item.paid_at | fromdate) - 86400']
      - ['=item.tags + "new"', type_mismatch, '=item.tags + ["new"]']
      - ['=item.paid_at - trigger.paid_at', type_mismatch, '=(item.paid_at | fromdate) - (trigger.paid_at | fromdate)']
      - ['="Hello " + (if item.is_new then item.customer else "you" end)', type_mismatch?]
      - ['=item | map(.name)', type_mismatch?, '=items | map(.name)']
      - ['=(if item.is_new then "new" end) // "old"', precedence?, '=(if item.is_new then "new" else null end) // "old"']
      - ['=item.name + item.count', type_mismatch]
      - ['=item.amount * 100', misread_value?, '=(item.amount | tonumber) * 100']
      - ['=item.count | ascii_downcase', type_mismatch, '=item.count | tostring | ascii_downcase']
      - ['=item.paid_at | strftime("%F")', type_mismatch, '=item.paid_at | fromdate | strftime("%F")']
      - ['=item.name[0]', type_mismatch]
      - ['=[item.count[]]', type_mismatch]
      - ['=item.lines | join(", ")', type_mismatch]
      - ['=item.lines | map("x" + .units)', type_mismatch, '=item.lines | map("x" + (.units | tostring))']
      - ['={(item.count): 1}', type_mismatch, '={(item.count | tostring): 1}']
      - ['=now | dateadd(1; "day"; "Berlin")', type_mismatch]
      - ['=item.name | test("(")', type_mismatch]
      - ['=if item.is_new then "x" + item.count else "" end', type_mismatch?, '=if item.is_new then "x" + (item.count | tostring) else "" end']
      - ['=try ("x" + item.count) catch ""']
      - ['=if (item.count | type) == "string" then "x" + item.count else 0 end']
      - ['=item.lines | select(.units > 1)', type_mismatch?, '=item.lines | map(select(.units > 1))']
      - ['=item.lines[].sku', several_outputs?, '=[item.lines[].sku]']
      - ['=item.lines[] | select(.sku == "a") | .units']
      - ['{{ item.lines[].sku }}', several_outputs?, '{{ [item.lines[].sku] | join(", ") }}']
      - ['=item.sent_ms | todate', wrong_unit?, '=item.sent_ms / 1000 | todate']
      - ['=now + item.delay_minutes', wrong_unit?, '=now + (item.delay_minutes * 60)']
      - ['=now - 7 * 86400000', wrong_unit?, '=now - ((7 * 86400000) / 1000)']
      - ['=now - 30 * 86400 + item.delay_minutes * 60 - item.sent_ms / 1000']
      - ['=now | strftime("YYYY-MM-DD")', misread_value?, '=now | strftime("%Y-%m-%d")']
      - ['=now | strftime("%Y-%M-%d")', misread_value?, '=now | strftime("%Y-%m-%d")']
      - ['=now / 1000 | todate', wrong_unit?, '=now | todate']
      - ['=item.lines | map(.units > 1) | length', misread_value?, '=item.lines | map(select(.units > 1)) | length']
      - ['=nodes.start.items.name', unknown_property, '=nodes.start.item.name']
      - ['=item.wants_mail // true', cannot_vary?, '=item.wants_mail != false']
      - ['=item.wants_mail // false']
      - ['=item.spend // 0 + 1', precedence?, '=(item.spend // 0) + 1']
      - ['=if item.is_new then "new" end', precedence?]
      - ['=if item.tags then 1 else 0 end', cannot_vary?, '=if (item.tags | length > 0) then 1 else 0 end']
      - ['{{ item.note or "none" }}', cannot_vary?, '{{ item.note // "none" }}']
      - ['Call {{ item.phone }}', maybe_null?]
      - ['tel:{{ item.phone }}', maybe_null?]
      - ['Spent {{ item.spend }}', maybe_null?]
      - ['Call {{ item.phone // item.name }}']
      - ['Call {{ if item.phone then item.phone else "nobody" end }}']
      - ['Units: {{ item.lines | map(.units) | add }}', maybe_null?, 'Units: {{ item.lines | map(.units) | add // 0 }}']
      - ['First: {{ item.lines[0].sku }}', maybe_null?]
      - ['=item.extras | join(",")', maybe_null?, '=item.extras // [] | join(",")']
      - ['=item.spend * 2', maybe_null?]
      - ['=item.spend + 2']
      - ['=item.email', unknown_property, '=item.customer.email']
      - ['=item.customer.name', unknown_property, '=item.name']
      - ['=item.lines | map(item.sku)', unknown_property, '=item.lines | map(.sku)']
      - ['=item.lines | map(.name)', unknown_property, '=item.lines | map(item.name)']
      - ['=item.lines.sku | join(",")', unknown_property, '=item.lines | map(.sku) | join(",")']
  - node: {kind: condition, config: {test: HERE}}
    at: [test]
    cases:
      - ['=item.amount > 1000', type_mismatch, '=(item.amount | tonumber) > 1000']
      - ['=item.count > "5"', type_mismatch, '=item.count > 5']
      - ['=item.paid_at < now - 60', type_mismatch, '=(item.paid_at | fromdate) < now - 60']
      - ['=item.paid_at < (now | todate)']
      - ['=item.amount > "99"', misread_value?, '=(item.amount | tonumber) > 99']
      - ['=item.level >= "medium"', misread_value?]
      - ['=item.sent_ms < now', wrong_unit?, '=(item.sent_ms / 1000) < now']
      - ['=item.status == "Paid"', cannot_vary?, '=item.status == "paid"']
      - ['=item.status != "done"', cannot_vary?]
      - ['=item.status | IN("paid", "faild")', cannot_vary?, '=item.status | IN("paid", "failed")']
      - ['=item.status == "paid" or "open"', cannot_vary?, '=item.status == "paid" or item.status == "open"']
      - ['=item.status != "paid" or item.status != "open"', cannot_vary?, '=item.status != "paid" and item.status != "open"']
      - ['=item.count > 1 or item.count <= 1', cannot_vary?]
      - ['=item.count > 0 and item.spend != null and item.spend < 1 or item.spend > 9', maybe_null?]
      - ['=item.status == "paid" or item.status == "open"']
      - ['=item.count == "5"', cannot_vary?, '=item.count == 5']
      - ['=item.is_new == "true"', cannot_vary?, '=item.is_new == true']
      - ['=item.score > 80', cannot_vary?, '=item.score > 0.8']
      - ['=item.score > 0.8']
      - ['=item.tags != null', cannot_vary?, '=item.tags | length > 0']
      - ['=item.name != null and item.count > 1']
      - ['=item.tags and (item.tags | length > 1)']
      - ['=has("phone")', cannot_vary?, '=.phone != null']
      - ['=item.tags | contains("vip")', type_mismatch, '=item.tags | any(. == "vip")']
      - ['=item.tags | contains(["vip"])', misread_value?, '=item.tags | any(. == "vip")']
      - ['=item.status | in(["paid", "open"])', type_mismatch, '=item.status | IN("paid", "open")']
      - ['=item.tags | index("vip")', type_mismatch, '=(item.tags | index("vip")) != null']
      - ['=item.tags | index("vip") != -1', cannot_vary?, '=item.tags | index("vip") != null']
      - ['=item.is_new or item.lines[].units > 1', several_outputs?]
      - ['=any(item.lines[]; .sku > 1)', type_mismatch?, '=any(item.lines[]; (.sku | tonumber) > 1)']
      - ['=item.phone', type_mismatch, '=item.phone != null']
      - ['=item.is_new and item.tags | length > 0', type_mismatch, '=item.is_new and (item.tags | length > 0)']
      - ['=item.count > 1 and item.is_new | not', precedence?]
      - ['=(item.count > 1 and item.is_new) | not']
      - ['=item.count - item.spend > 0', maybe_null?]
      - ['=item.spend < 50', maybe_null?]
      - ['=item.spend != null and item.spend < 50']
      - ['=item.spend == null or item.spend < 50']
      - ['=(item.spend // 0) < 50']
      - ['=item.phone != ""', maybe_null?, '=(item.phone // "") != ""']
  - node: {kind: tool_call, config: {tool: send, args: HERE}}
    at: [args]
    cases:
      - [{text: =item.count}, type_mismatch, {text: =item.count | tostring}]
      - [{text: =item.tags}, type_mismatch, {text: '=item.tags | join(", ")'}]
      - [{text: =item.customer}, type_mismatch, {text: =item.customer.email}]
      - [{text: =item.note or item.name}, cannot_vary? type_mismatch, {text: =item.note // item.name}]
      - [{text: 'Note: {{ item.note }}'}, maybe_null?, {text: 'Note: {{ item.note // "" }}'}]
      - [{text: 'DELETE FROM t WHERE a = {{ item.note }}'}, maybe_null?]
      - [{text: =item.note}, maybe_null?]
      - ['={text: item.phone}', maybe_null?]
      - [{text: 'Tags: {{ item.tags }}'}, misread_value?, {text: 'Tags: {{ item.tags | join(", ") }}'}]
      - [{text: a, since: =now}, type_mismatch, {text: a, since: =now | todate}]
      - [{text: a, cents: =item.price * 100}, type_mismatch?, {text: a, cents: =item.price * 100 | round}]
      - [{text: a, cents: =item.price}, type_mismatch?]
      - [{text: a, state: =item.status}, type_mismatch?]
      - [{text: a, state: =item.level}, type_mismatch]
      - [{text: a, total: =item.price}, type_mismatch, {text: a, total: =item.price | tofixed(2)}]
      - [{text: a, limit: 500}, type_mismatch]
  - node: {kind: wait, config: {for: HERE}}
    at: [for]
    cases:
      - [=item.delay_minutes, type_mismatch, '{{ item.delay_minutes }}m']
      - [=item.paid_at, type_mismatch?]
      - ['=(item.paid_at | fromdate) - now', type_mismatch]
  - node: {kind: wait, config: {until: HERE}}
    at: [until]
    cases:
      - [=item.sent_ms, wrong_unit?, =item.sent_ms / 1000]
      - [=item.paid_at]

# `fixed` is a text that the mended nodes hold.
flows:
  - about: A test settles a null on one side
    nodes:
      - {kind: condition, config: {test: =item.phone != null}}
      - {via: "true", kind: tool_call, config: {tool: send, args: {text: =item.phone}}}
      - {kind: transform, config: {value: "{{ nodes.start.item.phone }} {{ trigger.phone }}"}}
  - about: and makes it certain on the other
    nodes:
      - {kind: condition, config: {test: =item.phone != null}}
      - {via: "false", kind: transform, config: {value: "Call {{ item.phone }}"}}
    finds: type_mismatch
  - about: A test of only the first item says nothing of the others
    nodes:
      - {kind: condition, execution: once, config: {test: =item.phone != null}}
      - {via: "false", kind: transform, config: {value: "Call {{ item.phone }}"}}
  - about: "`has` settles only that a key is absent"
    nodes:
      - {kind: filter, config: {test: '=has("note")'}}
      - {kind: transform, config: {value: "{{ item.note }}:{{ item.spend }}"}}
    finds: maybe_null?
  - about: A case that an earlier one hides, and a last one that spells out the rest
    nodes:
      - kind: switch
        config:
          cases: [{port: some, test: '=item.status != "paid"'}, {port: open, test: '=item.status == "open"'}, {port: rest, test: '=item.status == "paid"'}]
    finds: cannot_vary?
  - about: With `match all` no case hides another
    nodes:
      - {kind: switch, config: {match: all, cases: [{port: some, test: =item.count > 10}, {port: many, test: =item.count > 100}]}}
  - about: The values that a transform gives
    nodes:
      - {kind: transform, config: {set: {tier: '=if item.count > 9 then "gold" else "basic" end'}}}
      - {kind: filter, config: {test: '=item.tier == "Gold"'}}
    finds: cannot_vary?
    fixed: '== \"gold\"'
  - about: A setting of the flow is meant to be constant
    nodes:
      - {kind: transform, config: {set: {mode: live, is_test: false}}}
      - {kind: filter, config: {test: '=item.mode == "test" or item.is_test'}}
  - about: A response that is emitted has succeeded
    nodes:
      - {kind: http_request, config: {url: "https://shop.example"}}
      - {kind: condition, config: {test: =item.status >= 400}}
    finds: cannot_vary?
  - about: A key of a response's body
    nodes:
      - {kind: http_request, config: {url: "https://shop.example"}}
      - {kind: transform, config: {value: '=item.version // "none"'}}
    finds: unknown_property?
    fixed: item.body.version
  - about: A key of an earlier node
    nodes:
      - {kind: tool_call, config: {tool: send, args: {text: a}}}
      - {kind: transform, config: {value: =item.name}}
    finds: unknown_property
    fixed: =nodes.start.item.name
  - about: A key of an approval's subject, and its comment
    nodes:
      - {kind: approval, config: {message: Go?}}
      - {via: rejected, kind: transform, config: {set: {text: "No to {{ item.name }}: {{ item.comment }}"}}}
    finds: unknown_property maybe_null?
    fixed: 'No to {{ item.subject.name }}: {{ item.comment // \"\" }}'
  - about: A reviewer may change a type, so a clash is a warning
    nodes:
      - {kind: approval, config: {message: Go?}}
      - {via: approved, kind: transform, config: {value: '="Total " + item.subject.count'}}
    finds: type_mismatch?
    fixed: tostring
  - about: An error record among the results
    nodes:
      - {kind: tool_call, on_error: continue, config: {tool: send, args: {text: a}}}
      - {kind: transform, config: {value: "Sent {{ item.receipt }}"}}
    finds: maybe_null?
  - about: An error record that is sent another way
    nodes:
      - {kind: tool_call, on_error: continue, config: {tool: send, args: {text: a}}}
      - {kind: filter, config: {test: =item.error == null}}
      - {kind: transform, config: {value: "Sent {{ item.receipt }}"}}
  - about: The elements of a result that is split
    nodes:
      - {kind: tool_call, config: {tool: list, split: true}}
      - {kind: transform, config: {value: '="#" + item.id'}}
    finds: type_mismatch
    fixed: tostring
  - about: A result that cannot be split
    nodes: [{kind: tool_call, config: {tool: send, split: true, args: {text: a}}}]
    finds: type_mismatch?
  - about: Numbers that are sorted as text
    nodes:
      - {kind: tool_call, config: {tool: list, split: true}}
      - {kind: sort, config: {by: [{key: "{{ item.id }}"}]}}
    finds: misread_value?
    fixed: '"=item.id"'
  - about: The items and inputs of an inline sub-flow, and its output
    nodes:
      - kind: sub_workflow
        config:
          inputs: {most: =item.amount}
          graph:
            inputs: {most: {}}
            nodes: [{id: s, kind: trigger}, {id: f, kind: filter, config: {test: =item.count < inputs.most}}]
            edges: [{from: s, to: f}]
      - {kind: transform, config: {value: =item.nmae}}
    finds: type_mismatch unknown_property
    fixed: inputs.most | tonumber
  - about: An item that does not fit the trigger of a sub-flow
    nodes:
      - kind: sub_workflow
        config: {graph: {nodes: [{id: s, kind: trigger, config: {schema: {type: object, properties: {count: {type: string}}}}}]}}
    finds: type_mismatch
  - about: A placeholder that is null, behind its test
    nodes:
      - {kind: transform, config: {set: {copy_to: null}}}
      - {kind: condition, config: {test: =item.copy_to != null}}
      - {via: "true", kind: tool_call, config: {tool: send, args: {text: "To {{ item.copy_to }} {{ nodes.n0.item.copy_to }}"}}}
  - about: A clash on a route that a setting closes is no error
    nodes:
      - {kind: transform, config: {set: {mode: number}}}
      - {kind: condition, config: {test: '=item.mode == "text"'}}
      - {via: "true", kind: transform, config: {value: "=item.count[0]"}}
    finds: type_mismatch?
  - about: A result that is taken for its elements
    nodes:
      - {kind: tool_call, config: {tool: list}}
      - {kind: transform, config: {value: =item.id}}
    finds: unknown_property
    fixed: '"split":true'
  - about: A key that the same `set` makes
    nodes: [{kind: transform, config: {set: {net: =item.count * 2, gross: =item.net + 1}}}]
    finds: unknown_property
    fixed: =(item.count * 2) + 1
  - about: A moment as a duration
    nodes: [{kind: wait, config: {for: "=(item.paid_at | fromdate) - 60"}}]
    finds: type_mismatch
    fixed: '"until":'
  - about: A key that the body or an unknown earlier item may have
    nodes:
      - {kind: memory, config: {op: get, key: k}}
      - {kind: http_request, config: {url: "https://shop.example"}}
      - {kind: transform, config: {value: =item.version}}
    finds: unknown_property
  - about: A value that an earlier test took away is no typo
    nodes:
      - {kind: transform, config: {set: {act: '=if item.is_new then "lock" else "block" end'}}}
      - {kind: filter, config: {test: '=item.act != "lock"'}}
      - {kind: filter, config: {test: '=item.act == "lock"'}}
    finds: cannot_vary?
