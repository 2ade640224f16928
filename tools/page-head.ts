import { html, Markup } from '../base/text/html.ts';

/** The start of a page that runs no script and loads nothing. `mark` is our own markup, by which a later run knows the file. */
export const pageHead = (mark: string, style: Markup): Markup => html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
${new Markup(mark)}
<style>${style}</style>
</head>`;
