// How far the commands go to reach a SQL server.

/** Failures that waiting will not mend. */
export const PERMANENT_IN_SQL =
  /authentication (failed|using)|SASL|denied|does not exist|Unknown (database|column)|no such (database|user)|pg_hba|certificate|support (SSL|secure)|SSL required|alert (protocol|unknown ca|handshake)|insecure transport|autocommit|the claims are/i;

/** One each for the claim, the gate and the heartbeat, and one to spare while another hangs. */
export const CONNECTIONS = 4;
export const CONNECT_MS = 5000;
