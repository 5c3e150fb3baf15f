nodes:
  - id: ticket
    kind: trigger
    config: {schema: {type: object, required: [sender, text], properties: {sender: {type: string}, text: {type: string}}}}
  - id: classify
    kind: agent
    config:
      prompt: "Classify: {{ item.text }}"
      tools: [find_user]
      output_schema: {type: object, additionalProperties: false, required: [topic, urgent], properties: {topic: {enum: [billing, bug]}, urgent: {type: boolean}}}
  - {id: who, kind: tool_call, config: {tool: find_user, args: {email: =item.sender}}}
  - {id: both, kind: merge, config: {mode: zip}}
  - id: route
    kind: switch
    config: {cases: [{port: money, test: '=item.topic == "billing"'}, {port: fire, test: '=item.urgent and item.plan == "pro"'}]}
  - {id: page, kind: http_request, config: {method: POST, url: "https://pager.example/{{ item.id }}", body: {city: =item.address.city}}}
  - {id: note, kind: memory, config: {op: set, key: "paged:{{ nodes.who.item.id }}", value: =item.status}}
  - id: answer
    kind: sub_workflow
    config:
      inputs: {tone: kind}
      graph:
        inputs: {tone: {schema: {type: string}}}
        nodes:
          - {id: asked, kind: trigger}
          - {id: write, kind: agent, config: {prompt: "Write a {{ inputs.tone }} reply"}}
          - {id: wrap, kind: transform, config: {value: {reply: =item.text}}}
        edges: [{from: asked, to: write}, {from: write, to: wrap}]
  - {id: send, kind: tool_call, config: {tool: send_mail, args: {to: =trigger.sender, text: =item.reply, priority: low}}}
edges:
  - {from: ticket, to: classify}
  - {from: ticket, to: who}
  - {from: classify, to: both, to_port: left}
  - {from: who, to: both, to_port: right}
  - {from: both, to: route}
  - {from: route, from_port: fire, to: page}
  - {from: page, to: note}
  - {from: route, from_port: money, to: answer}
  - {from: route, from_port: default, to: answer}
  - {from: answer, to: send}
