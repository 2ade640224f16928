/** The top folders, highest first. Each may import only those after it. */
const LAYERS = ['cli', 'tools', 'agent', 'clients', 'base', 'spec'];

module.exports = {
  forbidden: [
    ...LAYERS.map((layer, index) => ({
      name: `${layer}-imports-only-downwards`,
      severity: 'error',
      from: { path: `^${layer}/` },
      to: { dependencyTypes: ['local'], pathNot: `^(${LAYERS.slice(index).join('|')})/|^package\\.json$` },
    })),
    { name: 'no-circle-of-folders', severity: 'error', scope: 'folder', from: {}, to: { circular: true } },
    { name: 'no-circle-of-files', severity: 'error', from: {}, to: { circular: true } },
  ],
  // swc, because it sees imports of types, and TypeScript 7 has no API to call.
  options: { parser: 'swc', exclude: 'node_modules' },
};
