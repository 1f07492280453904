// Drive an adapter with @vscode/debugadapter-testsupport, and print what an editor would show.
// usage: node session.js PLAN, where the JSON has `command`, `request` and `configuration`, and
// for a live program the `breakpoint` to run to.
const { DebugClient } = require('@vscode/debugadapter-testsupport');

async function stop(client, plan) {
    const initialized = client.waitForEvent('initialized');
    await client.initializeRequest();
    await Promise.all([initialized, client.send(plan.request, plan.configuration)]);
    if (!plan.breakpoint) {
        return;
    }
    await client.setBreakpointsRequest({
        source: { path: plan.breakpoint.path },
        breakpoints: [{ line: plan.breakpoint.line }],
    });
    await Promise.all([client.configurationDoneRequest(),
                       client.assertStoppedLocation('breakpoint', plan.breakpoint)]);
    await Promise.all([client.nextRequest({ threadId: 1 }),
                       client.assertStoppedLocation('step', { line: plan.breakpoint.line + 1 })]);
}

async function show(client) {
    const [thread] = (await client.threadsRequest()).body.threads;
    const { stackFrames } = (await client.stackTraceRequest({ threadId: thread.id })).body;
    const [locals] = (await client.scopesRequest({ frameId: stackFrames[0].id })).body.scopes;
    const { variables } = (await client.variablesRequest(locals)).body;
    const watch = await client.evaluateRequest({
        expression: 'first.next->corners[1].y', frameId: stackFrames.at(-1).id, context: 'watch' });
    return {
        frames: stackFrames.map(frame => frame.name),
        locals: Object.fromEntries(variables.map(variable => [variable.name, variable.value])),
        watch: watch.body.result,
    };
}

async function main(plan) {
    const client = new DebugClient(...plan.command, 'cairn');
    client.defaultTimeout = 120000;
    await client.start();
    await stop(client, plan);
    console.log(JSON.stringify(await show(client)));
    await client.stop();
}

main(JSON.parse(process.argv[2])).then(() => process.exit(0), error => {
    console.error(error);
    process.exit(1);
});
