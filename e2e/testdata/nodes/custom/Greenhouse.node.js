// A custom node, for N8N_CUSTOM_EXTENSIONS.
class Greenhouse {
  description = {
    displayName: 'Greenhouse Sprinkler',
    name: 'greenhouse',
    group: ['output'],
    version: [1, 2],
    description: 'Waters the seedlings',
    defaults: { name: 'Greenhouse Sprinkler' },
    inputs: ['main'],
    outputs: ['main'],
    properties: [
      {
        displayName: 'Operation',
        name: 'operation',
        type: 'options',
        default: 'water',
        options: [
          { name: 'Water', value: 'water', action: 'Water a bed' },
          { name: 'Drain', value: 'drain', action: 'Drain the pipes' },
        ],
      },
      {
        displayName: 'Bed',
        name: 'bed',
        type: 'string',
        default: '',
        required: true,
        description: 'The <b>bed</b> to water',
        displayOptions: { show: { operation: ['water'] } },
      },
    ],
  };

  async execute() {
    return [this.getInputData()];
  }
}

module.exports = { Greenhouse };
