// types: what the API gives, as docs/console.md and docs/commands.md describe it. It is read by
// the type checker alone.

export type Child = Node | string | false | null | undefined | Child[];
export type Params = Record<string, string | number | boolean | string[] | null | undefined>;
export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'plain';

export interface Answer<T> {
  command: string;
  result: T;
  notes: string[];
}

export interface Session {
  accounts: boolean;
  user: string | null;
  signInNeeded: boolean;
}

export interface Process {
  name: string;
  running: boolean;
  pid?: number;
  version?: string;
  uptimeMs?: number;
  restarts?: number;
  lastExit?: string;
}

export interface Store {
  path: string;
  waitingSettings: string;
  settingsFault: string;
  minOffset: number;
  writeOffset: number;
  durableOffset: number;
  syncFailures: number;
  lastSyncFailure: string;
  queuesRebuilding: number;
  damagedRecords: number;
  recoveryPath: string;
  recoveryMs: number;
  recoverySteps: { name: string; durationUs: number; found: string }[];
  logFiles: number;
  logDiskRatio: number;
  earliestTimestamp: number;
  spaceHolder: string;
  delayedWaiting: number;
  timersWaiting: number;
  transactionsUndecided: number;
}

export interface Status {
  healthy: boolean;
  problems: string[];
  broker: {
    name: string;
    cluster: string;
    role: string;
    address: string;
    version: string;
    flushDiskType: string;
    nameServer: string;
    grpcAddress: string;
    grpcFailure: string;
    connections: number;
  };
  processes: Process[];
  store: Store | null;
  drain?: { sinceTimestamp: number; behind: { group: string; topic: string; messages: number }[] };
  nameServers: { address: string; state: string; failure: string }[];
  replication: {
    slaves?: { address: string; encrypted: boolean; lagBytes: number }[];
    master?: string;
    following?: boolean;
  };
  controller?: { address: string; epoch: number; masterId: number; syncStateSet: number[] };
}

export type Series = (number | null)[];

export interface History {
  timestamps: number[];
  messagesInPerSecond: Series;
  messagesOutPerSecond: Series;
  syncP50Us: Series;
  syncP99Us: Series;
  diskRatio: Series;
}

export interface Cluster {
  brokers: { cluster: string; name: string; id: number; address: string; self: boolean }[];
}

export interface Topic {
  topic: string;
  readQueues: number;
  writeQueues: number;
  permission: string;
  type: string;
  retentionHours: number | null;
}

export interface TopicSize {
  topic: string;
  messages: number;
  bytes: number | null;
}

export interface Queue {
  queueId: number;
  minOffset: number;
  maxOffset: number;
  messages: number;
  lastTimestamp: number | null;
  bytes: number | null;
}

export interface TopicDetail {
  settings: Topic[];
  dedup: { seconds: number; property: string }[];
  queues: Queue[];
  groups: { group: string; lag: number | null; inFlight: number | null }[];
  timers: { waiting: number }[];
}

export interface Group {
  group: string;
  enabled: boolean;
  maxRetries: number;
  consumers: number;
  ordered: boolean;
}

export interface Lag {
  group: string;
  topic: string;
  lag: number;
}

export interface Problem {
  kind: string;
  text: string;
  topic?: string;
  queueId?: number | null;
  offset?: number | null;
  messageId?: string;
}

export interface GroupDetail {
  settings: Group[];
  consumers: {
    clientId: string;
    address: string;
    language: string;
    messageModel: string;
    consumeType: string;
  }[];
  subscriptions: { topic: string; expressionType: string; expression: string }[];
  problems: Problem[];
}

export interface GroupOffset {
  topic: string;
  queueId: number;
  groupOffset: number | null;
  maxOffset: number;
  lag: number;
  inFlight: number | null;
  oldestAgeMs: number | null;
  owner: string;
}

export interface GroupLag {
  offsets: GroupOffset[];
  rates: { inPerMinute: number; outPerMinute: number; retriedPerMinute: number }[];
  failures: { retries: number; deadLetters: number }[];
}

export interface Letters {
  group: string;
  waiting: number;
  settled: number;
}

export interface LifeEvent {
  event: string;
  group?: string;
  timestamp?: number;
}

export interface Message {
  topic: string;
  queueId: number;
  queueOffset: number;
  commitLogOffset: number;
  offsetMsgId: string;
  size: number;
  sysFlag: number;
  reconsumeTimes: number;
  bornTimestamp: number;
  bornHost: string;
  storeTimestamp: number;
  properties: Record<string, string>;
  body?: string;
  bodyHex?: string;
  bodySize?: number;
  compressed?: boolean;
  life?: LifeEvent[];
}

export interface Readings {
  session: Session & { timestamp: number };
  status: Status;
  history: History;
  'history/lag': { timestamps: number[]; lag: Series };
  cluster: Cluster;
  topics: (Topic & TopicSize)[];
  topic: TopicDetail;
  groups: Group[];
  lags: Lag[];
  group: GroupDetail;
  'group/lag': GroupLag;
  messages: Message[];
  find: Message[];
  dlq: Letters[];
  'dlq/letters': Message[];
}

export interface Changes {
  'sign-in': Session;
  'sign-out': Session;
  'topic/create': { topic: string; result: string }[];
  'topic/update': { topic: string; result: string }[];
  'topic/purge': { messages: number }[];
  'topic/delete': { messages: number; timers: number; groups: number }[];
  'group/reset': { queueId: number; from: number | null; to: number; result: string }[];
  send: { topic: string; queueId: number; queueOffset: number; id: string }[];
  'dlq/replay': { letters: number; via: string }[];
  'dlq/purge': { letters: number }[];
  drain: unknown;
  undrain: unknown;
}
