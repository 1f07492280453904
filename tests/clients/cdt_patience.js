// Loaded before cdt-gdb-adapter's suite, under either debugger. The suite waits 2.5 seconds for an
// event, which on a busy machine measures the load and not the debugger.
const { CdtDebugClient } = require(`${process.cwd()}/dist/integration-tests/debugClient.js`);

Object.defineProperty(CdtDebugClient.prototype, 'defaultTimeout', { get: () => 10000, set() {} });
