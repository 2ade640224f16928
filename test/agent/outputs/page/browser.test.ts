import { existsSync, readdirSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { chartSection } from '../../../../agent/outputs/page/sections.ts';
import { STYLE } from '../../../../agent/outputs/page/style.ts';
import { openPage } from '../../../rig/browser.ts';
import { createJournal } from '../../../rig/journal.ts';
import { freeTcpPort } from '../../../rig/ports.ts';
import { CLI } from '../../../rig/root.ts';
import { test } from '../../../rig/test.ts';
import { until } from '../../../rig/until.ts';

const MARKUP = `<img src=x onerror="document.title='run'"></td><script>document.title='run'</script>&lt;`;

/** In the page: the least contrast of any text with what is behind it, by WCAG's formula. */
function leastContrast() {
  const channels = (colour) => colour.match(/[\d.]+/g).map(Number);
  const linear = (value) => (value <= 10 ? value / 3294 : ((value / 255 + 0.055) / 1.055) ** 2.4);
  const luminance = ([red, green, blue]) =>
    0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue) + 0.05;
  const behind = (element) => {
    const colour = channels(getComputedStyle(element).backgroundColor);
    return colour[3] === 0 ? behind(element.parentElement) : colour;
  };
  const ratios = [...document.querySelectorAll('h1, h2, p, dt, dd, td, small, li, text')].map((element) => {
    const { color, fill } = getComputedStyle(element);
    const opacity = element.closest('main') ? Number(getComputedStyle(element.closest('main')).opacity) : 1;
    const ink = channels(element.tagName === 'text' ? fill : color).map(
      (value, at) => value * opacity + behind(element)[at] * (1 - opacity),
    );
    const ratio = luminance(ink) / luminance(behind(element));
    return Math.max(ratio, 1 / ratio);
  });
  return Math.min(...ratios);
}

describe.concurrent('in Chromium', () => {
  test('the page follows a rollback by itself, under its policy, and asks only the agent', async ({ rig }) => {
    const clock = rig.fakeClock();
    const { agent } = await rig.host({ sources: 3, env: clock.env, lines: ['makestep 1 -1'] });
    await agent.untilState('ok');
    const { page, response, complaints, requests, textOf } = await openPage(rig, agent.url);
    expect(response.headers()['content-security-policy']).toMatch(/^default-src 'none'; (?!.*unsafe)/);
    expect(await textOf('body')).toMatch(/^✓ Safe: the clock is synchronised/);
    expect(await textOf('#sources')).toMatch(/127\.0\.0\.\d\s+followed/);
    expect(await textOf('#findings')).toMatch(/steps_any_time\s.*chrony\.conf:\d+/);

    const line = async () =>
      (await page.getAttribute('polyline.offset', 'points')).split(' ').map((point) => point.split(',').map(Number));
    await until(line, ({ length }) => length > 4);
    clock.step(-30_000);
    await page.waitForSelector('text.step');
    const { length: atStep } = await line();
    await until(line, ({ length }) => length > atStep + 4);
    expect(await textOf('h1:visible')).toBe('✕ Not safe: the clock has jumped');
    expect(await page.title()).toMatch(/^Not safe/);
    expect(await page.textContent('text.step')).toBe('back 30.0 s');
    expect(await textOf('#events')).toContain('happened twice');
    const across = (await line()).map(([x]) => x);
    expect(across).toEqual(across.toSorted((a, b) => a - b));
    expect([complaints, [...requests]]).toEqual([[], [`${agent.url}/`, `${agent.url}/watch`]]);
  });

  test('log text stays text, and the page fits a narrow window and is legible in light and dark', async ({ rig }) => {
    const [clock, journal] = [rig.fakeClock(), await createJournal(rig)];
    const { agent } = await rig.host({ env: clock.env, flags: journal.flags });
    const { page, complaints, textOf } = await openPage(rig, agent.url, { viewport: { width: 320, height: 640 } });
    clock.step(86_400_000);
    await journal.write(`Selected source ${MARKUP} ${'w'.repeat(150)}`);
    await until(
      () => textOf('#events'),
      (text) => text.includes(MARKUP) && text.includes('was skipped'),
    );
    for (const colorScheme of ['light', 'dark']) {
      await page.emulateMedia({ colorScheme });
      await page.reload();
      expect(await page.locator('main img, main script').count()).toBe(0);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
      expect(await page.evaluate(leastContrast)).toBeGreaterThan(4.5);
      const paper = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
      expect(paper === 'rgb(255, 255, 255)').toBe(colorScheme === 'light');
    }
    expect(complaints).toEqual([]);
  });

  test('a page that has lost a frozen or a dead agent shows no verdict, and recovers', async ({ rig }) => {
    const address = `127.0.0.1:${await freeTcpPort()}`;
    const { agent, startAnother } = await rig.host({ flags: ['--listen', address] });
    await agent.untilState('ok');
    const { page, textOf } = await openPage(rig, `http://${address}/`);
    for (const [lose, regain] of [
      [() => agent.signal('SIGSTOP'), () => agent.signal('SIGCONT')],
      [agent.stop, startAnother],
    ]) {
      await lose();
      await page.waitForSelector('#lost');
      expect([await page.title(), await textOf('body')]).toEqual([
        'No answer from the agent',
        expect.not.stringContaining('Safe'),
      ]);
      expect(await page.evaluate(leastContrast)).toBeGreaterThan(4.5);
      await regain();
      await page.waitForSelector('#verdict.safe');
      await page.waitForSelector('#lost', { state: 'hidden' });
    }
  });

  test('selected text stays under a sign, until the verdict changes', async ({ rig }) => {
    const clock = rig.fakeClock();
    const { agent } = await rig.host({ env: clock.env });
    await agent.untilState('ok');
    const { page } = await openPage(rig, agent.url);
    const selected = () => page.evaluate(() => String(getSelection()));
    const signOf = (id) => page.$eval(id, (section) => getComputedStyle(section, '::after').content);
    await page.keyboard.press('Control+a');
    const text = await selected();
    await page.waitForSelector('#verdict.held');
    await page.waitForSelector('#offset.held');
    expect([await selected(), await signOf('#verdict')]).toEqual([text, '"Paused while selected"']);
    expect(text).toContain('✓ Safe');
    clock.step(-30_000);
    await page.waitForSelector('#verdict.unsafe');
    await page.evaluate(() => getSelection().removeAllRanges());
    await page.waitForSelector('.held', { state: 'detached' });
  });

  test('the stream takes down a verdict that no longer holds, before the page has been fetched again', async ({
    rig,
  }) => {
    const clock = rig.fakeClock();
    const { agent } = await rig.host({ env: clock.env });
    await agent.untilState('ok');
    const { page, response } = await openPage(rig, agent.url);
    const [body, held] = [await response.text(), []];
    // The old page goes on being served, so only the stream can tell.
    await page.route(`${agent.url}/`, async (route) =>
      (await page.locator('body.outdated').count())
        ? held.push(route)
        : route.fulfill({ body, contentType: 'text/html' }),
    );
    clock.step(-30_000);
    await until(() => held.length > 0);
    expect([await page.isVisible('#verdict'), await page.title()]).toEqual([
      false,
      expect.not.stringContaining('Safe'),
    ]);
    await page.unrouteAll({ behavior: 'ignoreErrors' });
    await page.waitForSelector('#verdict.unsafe');
  });

  test("the chart's labels stay apart, and in the window, at any width and span", async ({ rig }) => {
    const { page } = await openPage(rig, 'about:blank');
    function overlapping() {
      const labels = [...document.querySelectorAll('.chart text')].filter(
        (label) => getComputedStyle(label).display !== 'none',
      );
      const boxes = labels.map((label) => Object.assign(label.getBoundingClientRect(), { text: label.textContent }));
      const meet = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
      return boxes
        .filter((a) => a.left < 0 || a.right > innerWidth || boxes.some((b) => meet(a, b)))
        .map(({ text }) => text);
    }
    for (const width of [320, 680, 1200]) {
      await page.setViewportSize({ width, height: 640 });
      for (const [spanMs, sizeMs] of [
        [60_000, 300],
        [300_000, 30_000],
        [900_000, 864e7],
      ]) {
        const points = [0, spanMs].map((at) => ({ at, safe: true, offsetMs: sizeMs, errorBoundMs: sizeMs }));
        const steps = [0.81, 0.44, 0.38, 0.07].map((share) => ({ at: share * spanMs, sizeMs }));
        await page.setContent(`<style>${STYLE}</style>${chartSection({ points, steps, limitMs: 1000 }).source}`);
        expect(await page.evaluate(overlapping), `${width} px, ${spanMs} ms`).toEqual([]);
      }
    }
  });

  test('a page that wakes from sleep shows no verdict until it has asked again', async ({ rig }) => {
    const { agent } = await rig.host();
    await agent.untilState('ok');
    const { page } = await openPage(rig, agent.url);
    await page.route(agent.url, () => {});
    const isLostOnWaking = () => {
      const wallMs = Date.now() + 60_000;
      Date.now = () => wallMs;
      document.dispatchEvent(new Event('visibilitychange'));
      return !document.getElementById('verdict').checkVisibility();
    };
    expect(await page.evaluate(isLostOnWaking)).toBe(true);
    expect(await page.innerText('#lost')).toMatch(/ is 6\d s old/);
  });

  test('the demo tells its story with nothing on PATH, and its page is live and labelled', async ({ rig }) => {
    const demo = rig.start(process.execPath, [CLI, 'demo'], { env: { PATH: '', TMPDIR: rig.folder } });
    const { page, textOf } = await openPage(rig, await until(() => /http:\S+/.exec(demo.stdout)?.[0]));
    await page.getByText('by chronyd').first().waitFor();
    expect(await textOf('body')).toMatch(/^Demo: this clock is simulated.*chronyd stepped the clock back 30\.0 s/s);

    for (const stage of [3, 4, 5]) await page.getByText(`Stage ${stage} of 5`).waitFor({ timeout: 60_000 });
    await page.waitForSelector('#verdict.safe');
    expect([await demo.exited, demo.stderr]).toEqual([0, '']);
    await page.waitForSelector('#lost');
    expect(await textOf('body')).toMatch(/^The demo has ended.*The unguarded job ran twice/s);
    expect(demo.stdout.match(/(?<=^ +\d+ s {2}\S+ +)\w.*/gm).map((row) => row.replace(/ +/g, ' '))).toEqual([
      'clockwarden SAFE (ok): the clock is synchronised',
      'unguarded job pays the invoices',
      'guarded job claims its slot, and pays the invoices',
      'time sources jump back 30 s',
      expect.stringContaining('NOT SAFE (untrusted)'),
      'chronyd steps the clock back 30 s',
      expect.stringContaining('NOT SAFE (settling)'),
      'unguarded job PAYS THE INVOICES AGAIN',
      'guarded job does nothing: its slot is already claimed',
      'clockwarden SAFE (ok): the clock is synchronised',
    ]);
    expect(demo.stdout).toContain('The unguarded job ran twice, and the guarded job ran once.');
    expect(readdirSync(rig.folder)).toEqual([]);
  });
});

test("the demo cleans up after Ctrl-C, and will not take the agent's port", async ({ rig }) => {
  const demo = rig.start(process.execPath, [CLI, 'demo'], { env: { TMPDIR: rig.folder } });
  await until(() => demo.stdout.includes('SAFE'));
  const [folder] = readdirSync(rig.folder);
  expect([await demo.stop('SIGINT'), existsSync(`${rig.folder}/${folder}`)]).toEqual([130, false]);
  expect(await rig.cli(['demo', '--port', '9723'])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/real agent/),
  });
});
