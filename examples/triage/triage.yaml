format: 1
name: Support triage

inputs:
  shop:
    description: The base URL of the shop.
    schema: {type: string}
  helpdesk:
    description: The base URL of the helpdesk.
    schema: {type: string}

nodes:
  - id: ticket
    kind: trigger
    config:
      on: webhook
      auth: github
      connection: tickets
      schema:
        type: object
        required: [id, name, text]
        properties:
          id: {type: string}
          name: {type: string}
          text: {type: string}

  - id: classify
    kind: agent
    retry: {attempts: 3}
    config:
      system: Classify the support ticket, and copy its order number if it has one.
      prompt: "{{ item.text }}"
      output_schema:
        type: object
        additionalProperties: false
        required: [category, order]
        properties:
          category: {enum: [shipping, refund, other]}
          order: {type: [string, "null"], maxLength: 12}

  - id: has_order
    kind: condition
    config:
      test: =item.order != null

  - id: lookup
    kind: http_request
    retry: {attempts: 3}
    timeout: 10s
    on_error: continue
    notes: An order that the shop does not know still gets a reply.
    config:
      method: GET
      url: =inputs.shop + "/orders/" + (item.order | @uri)

  - id: revise
    kind: loop
    config:
      max_passes: 5

  - id: draft
    kind: agent
    retry: {attempts: 3}
    config:
      system: Write a short reply to the customer. Use only the facts given.
      prompt: |
        Customer: {{ trigger.name }}
        Category: {{ nodes.classify.item.category }}
        Order: {{ nodes.lookup.item.body // "none" }}
        Last draft: {{ nodes.review.item.subject // "none" | @json }}
        Reviewer: {{ nodes.review.item.comment // "none" }}
        Ticket: {{ trigger.text }}
      output_schema:
        type: object
        additionalProperties: false
        required: [text]
        properties:
          text: {type: string, minLength: 1, maxLength: 500}

  - id: review
    kind: approval
    config:
      message: "Send this reply to {{ trigger.name }}?"
      subject: =item.text

  - id: reply
    kind: http_request
    retry: {attempts: 3}
    timeout: 10s
    idempotent: true
    notes: The helpdesk ignores an Idempotency-Key that it has seen.
    config:
      method: POST
      url: =inputs.helpdesk + "/tickets/" + (trigger.id | @uri) + "/replies"
      body:
        category: =nodes.classify.item.category
        text: =item.subject

edges:
  - {from: ticket, to: classify}
  - {from: classify, to: has_order}
  - {from: has_order, from_port: true, to: lookup}
  - {from: has_order, from_port: false, to: revise}
  - {from: lookup, to: revise}
  - {from: revise, from_port: body, to: draft}
  - {from: draft, to: review}
  - {from: review, from_port: rejected, to: revise}
  - {from: review, from_port: approved, to: reply}
