// What the build and the loader must agree on.

export const compiledPathOf = (file: string): string => file.replace(/\.js$/, '.v8');

export const wrapped = (source: string): string => `(function (exports, require, module, __dirname) {${source}\n})`;
