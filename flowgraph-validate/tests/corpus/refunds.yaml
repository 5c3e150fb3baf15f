inputs: {ceiling: {schema: {type: number}, default: 100}}
nodes:
  - id: request
    kind: trigger
    config: {schema: {type: object, additionalProperties: false, required: [email, reason], properties: {email: {type: string}, reason: {type: string}}}}
  - {id: user, kind: tool_call, on_error: route, config: {tool: find_user, args: {email: =item.email}}}
  - {id: unknown, kind: stop, config: {status: failed, message: "{{ item.error.message }} for {{ item.item.email }}"}}
  - {id: orders, kind: tool_call, config: {tool: list_orders, args: {user: =item.id}}}
  - {id: rows, kind: split_out, config: {from: =item.orders}}
  - {id: paid, kind: filter, config: {test: =item.paid and item.total > 0}}
  - {id: large, kind: condition, config: {test: =item.total > inputs.ceiling}}
  - {id: review, kind: approval, config: {message: "Refund {{ item.sku }}: {{ trigger.reason }}?", deadline: 4h}}
  - {id: granted, kind: transform, config: {value: =item.subject}}
  - {id: pay, kind: tool_call, config: {tool: refund, args: {sku: =item.sku, amount: =item.total}}}
  - {id: all, kind: aggregate, config: {value: =item.receipt, into: receipts}}
  - id: mail
    kind: tool_call
    config: {tool: send_mail, args: {to: =nodes.user.item.email, text: "{{ item.receipts | join(\", \") }} to {{ nodes.user.item.address.city }}"}}
edges:
  - {from: request, to: user}
  - {from: user, from_port: error, to: unknown}
  - {from: user, to: orders}
  - {from: orders, to: rows}
  - {from: rows, to: paid}
  - {from: paid, to: large}
  - {from: large, from_port: "true", to: review}
  - {from: large, from_port: "false", to: pay}
  - {from: review, from_port: approved, to: granted}
  - {from: granted, to: pay}
  - {from: pay, to: all}
  - {from: all, to: mail}
