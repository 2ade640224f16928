// channel_binding=require and require_auth. pg has neither: it answers whatever a server asks.
import { Client, type ClientConfig } from 'pg';
import type { Options } from './sql-url.ts';

export const clientThatChecksLogin = ({ channel_binding, require_auth }: Options) =>
  class extends Client {
    constructor(config?: ClientConfig) {
      super(config);
      // These listeners come before pg's own, so a refusal closes the socket before any password is written to it.
      const { connection } = this;
      const refuse = (why: string) => connection.emit('error', new Error(`authentication failed: ${why}`));
      connection.on('error', () => connection.stream.destroy());

      let progress: 'not asked' | 'in SCRAM' | 'answered' = 'not asked';
      function check(method: string, isBound = false) {
        progress = method === 'scram-sha-256' ? 'in SCRAM' : 'answered';
        if (channel_binding === 'require' && !isBound)
          refuse('channel_binding is require, and the server offers no SCRAM that is bound to TLS');
        if (require_auth && require_auth.split(/[,!]/).includes(method) === require_auth.startsWith('!'))
          refuse(`require_auth forbids the server's method, ${method}`);
      }
      connection.on('authenticationCleartextPassword', () => check('password'));
      connection.on('authenticationMD5Password', () => check('md5'));
      connection.on('authenticationSASL', ({ mechanisms }: { mechanisms: string[] }) =>
        check('scram-sha-256', !!config?.ssl && mechanisms.includes('SCRAM-SHA-256-PLUS')),
      );
      // pg checks the server's proof in this message, but not that the message comes.
      connection.on('authenticationSASLFinal', () => {
        if (progress === 'in SCRAM') progress = 'answered';
      });
      connection.once('readyForQuery', () => {
        if (progress === 'in SCRAM') refuse('the server did not prove that it knows the password');
        if (progress === 'not asked') check('none');
      });
    }
  };
