/** The top folders, highest first. Each may import only those after it. */
const LAYERS = ['cli', 'tools', 'agent', 'clients', 'base', 'spec'];

const FOR_TOOLS = '^agent/(verdict/|timeline/|evidence/|store/([a-z]+-format|default-folder)\\.ts$)';

const only = (name, from, allowed) => ({
  name,
  severity: 'error',
  from: { path: from },
  to: { dependencyTypes: ['local'], pathNot: allowed },
});

module.exports = {
  forbidden: [
    ...LAYERS.map((layer, index) => ({
      name: `${layer}-imports-only-downwards`,
      severity: 'error',
      from: { path: `^${layer}/` },
      to: { dependencyTypes: ['local'], pathNot: `^(${LAYERS.slice(index).join('|')})/|^package\\.json$` },
    })),
    only('the-agent-imports-no-client', '^agent/', '^(agent|base)/'),
    only('the-verdict-imports-only-base', '^agent/verdict/', '^(agent/verdict|base)/'),
    only('the-timeline-is-pure', '^agent/timeline/', '^(agent/(timeline|verdict)|base)/'),
    only('tools-take-only-rules-readers-and-formats', '^tools/', `^(tools|clients|base)/|${FOR_TOOLS}`),
    {
      name: 'the-rules-do-no-io',
      severity: 'error',
      from: { path: '^agent/(verdict|timeline)/' },
      to: { dependencyTypesNot: ['local'] },
    },
    { name: 'no-circle-of-folders', severity: 'error', scope: 'folder', from: {}, to: { circular: true } },
    { name: 'no-circle-of-files', severity: 'error', from: {}, to: { circular: true } },
  ],
  // swc, because it sees imports of types, and TypeScript 7 has no API to call.
  options: { parser: 'swc', exclude: 'node_modules' },
};
