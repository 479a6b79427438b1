// Answers, with n8n's own code, what n8n makes of each node that it reads.
// Usage: node oracle.js NODE_MODULES EXPORT_FILE < nodes.jsonl > verdicts.jsonl
const path = require('node:path');
const readline = require('node:readline');

const [modules, exportFile] = process.argv.slice(2);
const { NodeHelpers, Workflow } = require(path.join(modules, 'n8n-workflow'));
const descriptions = Map.groupBy(require(exportFile), (d) => d.name);

function describe(type, version) {
  return descriptions.get(type).find((d) => [d.version].flat().includes(version));
}

function ports(list) {
  return list.map((port) => (typeof port === 'string' ? { type: port } : port));
}

function judge(given) {
  const description = describe(given.type, given.typeVersion);
  const node = { ...given, name: 'Node', position: [0, 0] };
  // The constructor resolves the node's parameters in place.
  const workflow = new Workflow({
    nodes: [node],
    connections: {},
    nodeTypes: { getByNameAndVersion: () => ({ description }) },
  });
  const issues = NodeHelpers.getNodeParametersIssues(description.properties, node, description)?.parameters ?? {};
  return {
    parameters: node.parameters,
    issues: Object.keys(issues).filter((key) => issues[key].length > 0),
    inputs: ports(NodeHelpers.getNodeInputs(workflow, node, description)),
    outputs: ports(NodeHelpers.getNodeOutputs(workflow, node, description)),
    credentials: [...(NodeHelpers.getActiveCredentialTypes(node, description) ?? [])],
  };
}

console.warn = () => {}; // n8n logs port expressions that it cannot evaluate
readline.createInterface({ input: process.stdin }).on('line', (line) => {
  let verdict;
  try {
    verdict = judge(JSON.parse(line));
  } catch (error) {
    verdict = { error: error.message };
  }
  process.stdout.write(JSON.stringify(verdict) + '\n');
});
