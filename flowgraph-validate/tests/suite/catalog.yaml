- name: find_user
  effect: read
  input_schema: {type: object, additionalProperties: false, properties: {email: {type: string}}}
  output_schema:
    type: object
    additionalProperties: false
    required: [id, email, age, address]
    properties:
      id: {type: integer}
      email: {type: string}
      age: {type: integer}
      plan: {enum: [free, pro]}
      address: {$ref: "#/$defs/address"}
    $defs:
      address: {type: object, additionalProperties: false, required: [city], properties: {city: {type: string}, zip: {type: string}}}
- name: list_orders
  effect: read
  input_schema: {type: object, required: [user], properties: {user: {type: integer}, cursor: {type: [string, "null"]}}}
  output_schema:
    type: object
    required: [orders]
    properties:
      next: {type: [string, "null"]}
      orders:
        type: array
        items: {type: object, required: [sku, total], properties: {sku: {type: string}, total: {type: number}, paid: {type: boolean}}}
- name: send_mail
  toolkit: mail
  effect: write
  input_schema:
    type: object
    additionalProperties: false
    required: [to, text]
    properties: {to: {type: string}, text: {type: string}, priority: {enum: [low, high]}}
- name: refund
  toolkit: billing
  effect: write
  input_schema: {type: object, required: [sku, amount], properties: {sku: {type: string}, amount: {type: number}}}
  output_schema: {type: object, additionalProperties: false, required: [receipt], properties: {receipt: {type: string}}}
- name: publish
  effect: write
  input_schema:
    type: object
    properties:
      cc: {anyOf: [{type: string}, {type: "null"}]}
      tags: {oneOf: [{type: array, items: {type: string}}, {type: "null"}]}
      action: {enum: [publish, draft]}
