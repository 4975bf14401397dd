/** Finds the longest time between two turns of the event loop. On a busy machine, its CPU time says how much was work. */
exports.watchHolds = function () {
  const now = () => {
    const { user, system } = process.threadCpuUsage();
    return { ms: performance.now(), cpuMs: (user + system) / 1000 };
  };
  const longest = { ms: 0, cpuMs: 0 };
  let last = now();
  function tick() {
    const next = now();
    for (const clock of ["ms", "cpuMs"]) longest[clock] = Math.max(longest[clock], next[clock] - last[clock]);
    last = next;
  }
  const timer = setInterval(tick, 1);
  return { stop: () => (clearInterval(timer), tick(), longest) };
};
