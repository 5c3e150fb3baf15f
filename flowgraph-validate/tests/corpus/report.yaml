nodes:
  - id: start
    kind: trigger
    config: {schema: {type: object, required: [user, owner], properties: {user: {type: integer}, owner: {type: string}}}}
  - {id: pages, kind: loop, config: {while: =pass == 0 or nodes.page.item.next != null, max_passes: 20}}
  - {id: page, kind: tool_call, config: {tool: list_orders, args: {user: =trigger.user, cursor: =nodes.page.item.next // null}}}
  - {id: seen, kind: transform, config: {value: =nodes.page.items | map(.orders) | add}}
  - {id: lines, kind: split_out, config: {from: "=[nodes.page.items[].orders[]]"}}
  - {id: fresh, kind: dedup, config: {key: "=[item.sku, item.total]"}}
  - {id: groups, kind: aggregate, config: {group_by: =item.sku, value: =item.total}}
  - {id: sums, kind: transform, config: {set: {sum: =item.items | add}, unset: [items]}}
  - {id: rank, kind: sort, config: {by: [{key: =item.sum, order: desc}]}}
  - {id: top, kind: limit, config: {count: 3, from: start}}
  - {id: each, kind: for_each, config: {batch_size: 1}}
  - {id: tell, kind: tool_call, config: {tool: send_mail, args: {to: =trigger.owner, text: "{{ item.key }}: {{ nodes.each.item.sum }}"}}}
  - {id: end, kind: respond, config: {status: 200, body: =items | length}}
edges:
  - {from: start, to: pages}
  - {from: pages, from_port: body, to: page}
  - {from: page, to: pages}
  - {from: pages, from_port: done, to: seen}
  - {from: seen, to: lines}
  - {from: lines, to: fresh}
  - {from: fresh, to: groups}
  - {from: groups, to: sums}
  - {from: sums, to: rank}
  - {from: rank, to: top}
  - {from: top, to: each}
  - {from: each, from_port: body, to: tell}
  - {from: tell, to: each}
  - {from: each, from_port: done, to: end}
