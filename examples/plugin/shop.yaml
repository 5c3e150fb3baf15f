name: Print an order
nodes:
  - id: order
    kind: trigger
    config:
      on: source
      source: inbox
      schema:
        type: object
        required: [id, title, pages]
        properties: {id: {type: string}, title: {type: string}, pages: {type: integer}}
  - {id: quote, kind: shop.quote, config: {cents_per_page: 10, large_above_cents: 5000}}
  - id: decline
    kind: stop
    config: {status: failed, message: "{{ item.title }} would cost {{ item.cents | euros }}"}
  - {id: print, kind: tool_call, config: {tool: print, args: {title: =item.title}}}
  - id: notice
    kind: transform
    config: {value: "{{ trigger.title }} is on shelf {{ item.shelf }}, for {{ nodes.quote.item.cents | euros }}"}
edges:
  - {from: order, to: quote}
  - {from: quote, from_port: large, to: decline}
  - {from: quote, from_port: small, to: print}
  - {from: print, to: notice}
