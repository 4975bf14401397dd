import { tell } from "./bridge.ts";
import { apply, defineProperty, Error, Promise, String } from "./intrinsics.ts";

// oxlint-disable-next-line typescript/unbound-method -- It is only ever applied to a promise.
const { then } = Promise.prototype;
let watching = false;

/** The part of a rejection's reason that isolated-vm passes to the runner, which matches the two by it. */
function messageOf(reason: unknown): string {
  if (reason instanceof Error) return String(reason.message);
  return reason instanceof Object ? "" : String(reason);
}

/**
 * isolated-vm reports a rejection that has no handler at the end of a turn, and never takes it back. Yet awaiting a
 * promise some time after it failed is ordinary in a cell. Both `await` and `then` read a promise's `constructor`, so
 * a getter there sees each late handler. It slows promises down, so it is only put there once something has failed.
 */
export function watchRejections(): void {
  if (watching) return;
  watching = true;
  let probing = false;
  const settled = (async () => {})();

  function probe(promise: unknown): void {
    // The first reaction runs before the second only if the promise is rejected already.
    let already = true;
    const rejected = (reason: unknown): void => {
      if (already) tell("handled", messageOf(reason));
    };
    void apply(then, promise, [undefined, rejected]);
    void apply(then, settled, [() => (already = false)]);
  }

  try {
    void defineProperty(Promise.prototype, "constructor", {
      configurable: true,
      get(this: unknown) {
        if (probing) return Promise;
        probing = true;
        try {
          probe(this);
        } catch {
          // It is the prototype itself, or something else that is not a promise.
        }
        probing = false;
        return Promise;
      },
      set(this: object, value: unknown) {
        defineProperty(this, "constructor", { value, writable: true, configurable: true });
      },
    });
  } catch {
    // The cell froze the prototype, so a late handler goes unseen.
  }
}
