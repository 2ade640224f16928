// Preloaded into an agent. At SIGUSR2 it collects the garbage, and logs what is left.
process.on('SIGUSR2', () => {
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  console.log(
    JSON.stringify({ heapMiB: (heapUsed + external) / 2 ** 20, handles: process.getActiveResourcesInfo().length }),
  );
});
