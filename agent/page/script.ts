// Runs in the browser. The function goes there as its own source, so it may use nothing from outside itself.

interface PageElement {
  readonly id: string;
  readonly outerHTML: string;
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

function keepCurrent(): void {
  const [everyMs, lateMs] = [1000, 3000];
  // The monotonic clock stops while a laptop sleeps, and the wall clock can go back. Either shows that time has passed.
  const clocks = () => ({ monotonicMs: performance.now(), wallMs: Date.now() });
  let heard = { ...clocks(), title: document.title };
  const ageMs = () => Math.max(performance.now() - heard.monotonicMs, Date.now() - heard.wallMs);
  let hasFailed = false;

  async function refresh(): Promise<void> {
    const answer = await fetch(location.pathname, { signal: AbortSignal.timeout(lateMs) });
    const page = new DOMParser().parseFromString(await answer.text(), 'text/html');
    if (!answer.ok || !page.getElementById('verdict')) throw new Error('that was not the agent');
    const selection = document.getSelection();
    for (const section of page.querySelectorAll('main > section')) {
      const shown = document.getElementById(section.id);
      if (!shown || shown.outerHTML === section.outerHTML) continue;
      // Text that is being copied stays, but never an old verdict.
      const isSelected = selection && !selection.isCollapsed && selection.containsNode(shown, true);
      if (!isSelected || section.id === 'verdict') shown.replaceWith(section);
    }
    heard = { ...clocks(), title: page.title };
  }

  function showFreshness(): void {
    const isLost = hasFailed || ageMs() > everyMs + lateMs;
    const [notice, age] = [document.getElementById('lost'), document.getElementById('lost-for')];
    document.body.classList.toggle('lost', isLost);
    if (notice) notice.hidden = !isLost;
    if (age) age.textContent = String(Math.round(ageMs() / 1000));
    // A hidden tab may be frozen at any moment, with its title still in sight.
    document.title = document.hidden ? 'clockwarden' : isLost ? 'No answer from the agent' : heard.title;
  }

  async function poll(): Promise<void> {
    showFreshness();
    hasFailed = await refresh().then(
      () => false,
      () => true,
    );
    showFreshness();
    setTimeout(poll, everyMs);
  }
  document.addEventListener('visibilitychange', showFreshness);
  setTimeout(poll, everyMs);
}

export const SCRIPT = `(${keepCurrent})();`;
