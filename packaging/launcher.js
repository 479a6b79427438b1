#!/usr/bin/env node
// Starts the binary that npm installed for this platform.
'use strict';
const { spawn } = require('node:child_process');

const platformPackage = `patchbay-mcp-${process.platform}-${process.arch}`;
let binary;
try {
  binary = require.resolve(`${platformPackage}/bin/patchbay${process.platform === 'win32' ? '.exe' : ''}`);
} catch {
  console.error(`patchbay: the package ${platformPackage} is not installed. Install it beside patchbay-mcp, or build from source.`);
  process.exit(1);
}

const child = spawn(binary, process.argv.slice(2), { stdio: 'inherit' });
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => child.kill(signal));
child.on('error', (error) => {
  console.error(`patchbay: ${error.message}`);
  process.exit(1);
});
child.on('exit', (code) => process.exit(code ?? 1));
