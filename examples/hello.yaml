format: 1
name: Hello

nodes:
  - id: hook
    kind: trigger
    config:
      on: webhook
      schema: {type: object, required: [name], properties: {name: {type: string}}}

  - id: greet
    kind: respond
    config:
      body: {greeting: "Hello, {{ item.name }}"}

edges:
  - {from: hook, to: greet}
