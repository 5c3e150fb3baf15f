- about: A ticket is classified, looked up, answered, reviewed and sent.
  source: &triage
    version: "1.0"
    agent:
      id: support
      role: A clerk
      goal: Settle tickets
      model: {provider: anthropic, name: large, api_key: "${MODEL_KEY}"}
      guardrails: {confidence_threshold: 0.8, fallback_action: escalate_to_human}
      tools:
        - name: order
          action: http_request
          url: "https://shop.example/orders/{{ classify.order_id }}"
          headers: {Authorization: "Bearer ${SHOP_TOKEN}", Accept: application/json}
          extract: order
        - {name: alert, action: slack_post_message, token: "${SLACK_TOKEN}", channel: C1, text: "{classify.urgency}: {{ input }}"}
        - name: reply
          action: http_request
          method: POST
          url: "https://help.example/tickets/{{ trigger.ticket_id }}/reply"
          body: {text: "{{ draft.text }}", state: "{lookup.order.state} {not a reference}"}
      workflow:
        - {step: classify, action: classify, query: Classify the ticket., confidence_gate: true}
        - {step: urgent, type: condition, if: classify.urgency >= 3, then: execute_tool(alert), else: request_human_approval}
        - {step: lookup, type: tool, tool: order}
        - {step: draft, action: write, query: "Answer about {{ lookup.order }}."}
        - {step: review, type: approval, message: "Send {{ draft.text }}?"}
        - {step: send, type: tool, tool: reply}
  input: &ticket [{ticket_id: T/1, input: Where is it}]
  mocks:
    model: {classify: [{value: {order_id: 7, urgency: 4, confidence: 0.9}}], draft: [{text: Soon}]}
    http: {lookup_raw: [{value: {status: 200, body: {order: {state: sent}}}}]}
    answers: {review: [{approve: true}]}
  warns: &setup [needs_setup agent.model, needs_setup urgent_then agent.workflow.1, needs_setup lookup_raw agent.workflow.2]
  calls:
    - {model: anthropic/large}
    - {tool: slack_post_message, connection: slack_token, args: {text: "4: Where is it"}}
    - {url: "https://shop.example/orders/7", connection: shop_token, headers: {Authorization: null}}
    - {system: "Role: A clerk"}
    - {method: POST, url: "tickets/T%2F1/reply", body: {text: Soon, state: "sent {not a reference}"}}

- about: Low confidence asks a person.
  source: *triage
  input: *ticket
  mocks: {model: {classify: [{value: {order_id: 7, urgency: 4, confidence: 0.5}}]}}
  warns: *setup
  calls: [{}]
  status: waiting

- about: A rejection ends the run.
  source: *triage
  input: *ticket
  mocks:
    model: {classify: [{value: {order_id: 7, urgency: 1, confidence: 1}}]}
    answers: {urgent_else: [{approve: false}]}
  warns: *setup
  calls: [{}]
  status: rejected

- about: What a spec cannot mean is named and fails.
  source:
    version: 1.0
    agent:
      workflow:
        - {step: a, query: "{{ trigger.rows[0].n }}", retries: 2}
        - {step: b, type: condition, if: a.text == 'x' or a.text == 'y'}
        - {step: c, query: "{{ a.text | upper }}"}
  input: [{rows: [{n: 5}]}]
  warns: [ignored agent.workflow.0.retries, unsupported b agent.workflow.1.if, untranslated_expression c agent.workflow.2]
  calls: [{}]
  fails: step.field OP literal
