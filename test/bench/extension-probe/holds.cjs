/** Finds the longest time between two turns of the event loop, in milliseconds. */
exports.watchHolds = function () {
  let [longest, last] = [0, performance.now()];
  function tick() {
    const now = performance.now();
    longest = Math.max(longest, now - last);
    last = now;
  }
  const timer = setInterval(tick, 1);
  return { stop: () => (clearInterval(timer), tick(), longest) };
};
