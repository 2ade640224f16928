// Runs in the browser. The function goes there as its own source, so it may use nothing from outside itself.

interface PageElement {
  readonly id: string;
  readonly outerHTML: string;
  readonly dataset: Readonly<Record<string, string | undefined>>;
  readonly classList: { toggle(name: string, on: boolean): void };
  hidden: boolean;
  textContent: string;
  replaceWith(other: PageElement): void;
}
interface Page {
  title: string;
  readonly hidden: boolean;
  addEventListener(name: string, listener: () => void): void;
  readonly body: PageElement;
  getElementById(id: string): PageElement | null;
  querySelectorAll(selector: string): Iterable<PageElement>;
  getSelection(): { readonly isCollapsed: boolean; containsNode(node: PageElement, partly: true): boolean } | null;
}
declare const document: Page;
declare const location: { readonly pathname: string };
declare const DOMParser: new () => { parseFromString(text: string, type: string): Page };
declare const EventSource: new (url: string) => { onmessage(message: { data: string }): void; close(): void };

function keepCurrent(): void {
  const [everyMs, lateMs] = [1000, 3000];
  // The monotonic clock stops while a laptop sleeps, and the wall clock can go back. Either shows that time has passed.
  const clocks = () => ({ monotonicMs: performance.now(), wallMs: Date.now() });
  let heard = { ...clocks(), title: document.title };
  const ageMs = () => Math.max(performance.now() - heard.monotonicMs, Date.now() - heard.wallMs);
  let hasFailed = false;
  /** How many changes the stream has told of, and how many of them the page shows. */
  let [changes, shownChanges] = [0, 0];
  let wake = () => {};
  let stream: { close(): void } | undefined;

  async function refresh(): Promise<void> {
    const changesBefore = changes;
    const answer = await fetch(location.pathname, { signal: AbortSignal.timeout(lateMs) });
    const page = new DOMParser().parseFromString(await answer.text(), 'text/html');
    if (!answer.ok || !page.getElementById('verdict')) throw new Error('that was not the agent');
    const selection = document.getSelection();
    for (const section of page.querySelectorAll('main > section')) {
      const shown = document.getElementById(section.id);
      if (!shown || shown.outerHTML === section.outerHTML) continue;
      // Text that is being copied stays, and says so; but never a verdict that no longer holds.
      const isSelected = selection && !selection.isCollapsed && selection.containsNode(shown, true);
      if (isSelected && shown.dataset.verdict === section.dataset.verdict) shown.classList.toggle('held', true);
      else shown.replaceWith(section);
    }
    [heard, shownChanges] = [{ ...clocks(), title: page.title }, changesBefore];
  }

  function showFreshness(): void {
    const [isLost, isOutdated] = [hasFailed || ageMs() > everyMs + lateMs, shownChanges < changes];
    const [notice, age] = [document.getElementById('lost'), document.getElementById('lost-for')];
    document.body.classList.toggle('lost', isLost);
    document.body.classList.toggle('outdated', isOutdated);
    if (notice) notice.hidden = !isLost;
    if (age) age.textContent = String(Math.round(ageMs() / 1000));
    // A hidden tab may be frozen at any moment, with its title still in sight.
    const title = isLost ? notice?.dataset.title : isOutdated ? undefined : heard.title;
    document.title = (!document.hidden && title) || 'clockwarden';
  }

  /** A browser has six connections for one agent, so a hidden tab keeps none. */
  function watchWhileSeen(): void {
    showFreshness();
    stream?.close();
    if (document.hidden) return;
    stream = Object.assign(new EventSource('watch'), {
      onmessage({ data }: { data: string }) {
        const { safe, state, epoch } = JSON.parse(data);
        if (document.getElementById('verdict')?.dataset.verdict === [safe, state, epoch].join()) return;
        changes++;
        showFreshness();
        wake();
      },
    });
  }

  async function poll(): Promise<void> {
    for (;;) {
      await new Promise<void>((resolve) => {
        wake = resolve;
        setTimeout(resolve, shownChanges < changes && !hasFailed ? 0 : everyMs);
      });
      showFreshness();
      const hadFailed = hasFailed;
      hasFailed = await refresh().then(
        () => false,
        () => true,
      );
      showFreshness();
      // Behind a proxy, a stream gives up for good when the agent is down.
      if (hadFailed && !hasFailed) watchWhileSeen();
    }
  }
  document.addEventListener('visibilitychange', watchWhileSeen);
  watchWhileSeen();
  void poll();
}

export const SCRIPT = `(${keepCurrent})();`;
