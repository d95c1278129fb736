library: signals
version: "1.0"
tensor: array of float64
backend: signals_backend:run_operator

types:
  span: {type: list of int, length: 2, ge: 0}

operators:
  scale:
    inputs:
      data: tensor
      bias: {unless: {no_bias: true}}
    attributes:
      factor: {type: float, gt: 0, default: 1}
      no_bias: {type: bool, default: false}

  vector.slice:
    native: slice
    aliases: [cut]
    inputs: [data]
    attributes:
      span: {type: span, positional: true}
      order: {choices: [forward, backward], default: forward}
