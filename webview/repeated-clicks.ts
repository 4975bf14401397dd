const CONTROLS = "button, a, label, [role=option]";

function swallow(event: Event): void {
  event.preventDefault();
  event.stopPropagation();
}

/**
 * Keeps every control of the page from acting twice for one intent, so that none needs a guard of its own.
 *
 * The second click of a double click is dropped wherever it lands, since the first may have put another button under
 * the pointer. So is a held Enter. And a control does nothing while what it last started is in `attempts`.
 */
export function ignoreRepeatedClicks(attempts: ReadonlySet<Promise<unknown>>): void {
  const started = new WeakMap<Element, Promise<unknown>[]>();
  const controlOf = ({ target }: Event): Element | null =>
    target instanceof Element ? target.closest(CONTROLS) : null;

  const onClick = (event: MouseEvent): void => {
    const control = controlOf(event);
    if (!control) return;
    if (event.detail > 1 || started.get(control)?.some((attempt) => attempts.has(attempt))) return swallow(event);
    const earlier = new Set(attempts);
    const record = (): void =>
      void started.set(
        control,
        [...attempts].filter((attempt) => !earlier.has(attempt)),
      );
    // Added last, so it runs after the control's own handler.
    control.addEventListener("click", record, { once: true });
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.repeat && event.key === "Enter" && controlOf(event)) swallow(event);
  };
  addEventListener("click", onClick, { capture: true });
  addEventListener("keydown", onKeyDown, { capture: true });
}
