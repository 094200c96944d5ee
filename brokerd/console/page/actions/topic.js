// topic: the dialogs that create, change, purge and delete a topic.

import { post } from '../lib/api.js';
import { plural, sum } from '../lib/format.js';
import { href } from '../lib/route.js';
import { openAction } from '../ui/dialog.js';
import { digits, field, input, select } from '../ui/fields.js';
import { notice } from '../ui/parts.js';

/** @import { TopicDetail } from '../lib/types.js' */

/** @type {Record<string, string>} */
export const PERMISSIONS = { rw: 'Read and write', r: 'Read only', w: 'Write only', none: 'None' };

const TYPES = {
  '': 'Not set',
  normal: 'Normal',
  fifo: 'FIFO',
  delay: 'Delay',
  transaction: 'Transaction',
  priority: 'Priority',
  mixed: 'Mixed',
};

/** @param {Record<string, string>} now */
function settingFields({ queues, permission, type, retention, dedup }) {
  return [
    field('Queues', digits('queues', { value: queues, placeholder: '8' })),
    field('Permission', select('permission', PERMISSIONS, permission)),
    field('Retention', input('retention', { value: retention, placeholder: 'default' }), {
      hint: 'Such as 12h or 30d',
    }),
    field('De-duplication', input('dedup', { value: dedup, placeholder: 'off' }), {
      hint: 'A window, such as 10m',
    }),
    field('Type', select('type', TYPES, type)),
  ];
}

export function createTopic() {
  openAction({
    title: 'Create a topic',
    path: 'topic/create',
    fields: [field('Name', input('topic', { required: true }), { wide: true }), settingFields({})],
    plan: (values) => ({
      params: { ...values, permission: values.permission === 'rw' ? null : values.permission },
    }),
    confirm: 'Create',
    done(result, { topic }) {
      location.hash = href(['topics', `${topic}`]);
      return result[0]?.result === 'created' ? `Created ${topic}.` : `${topic} was there already.`;
    },
  });
}

/**
 * @param {TopicDetail} detail
 * @returns {Record<string, string>}
 */
function settingsOf({ settings: [settings], dedup: [dedup] }) {
  const hours = settings.retentionHours;
  return {
    queues: `${settings.readQueues}`,
    permission: settings.permission in PERMISSIONS ? settings.permission : 'none',
    type: settings.type.toLowerCase() in TYPES ? settings.type.toLowerCase() : '',
    retention: hours ? (hours % 24 ? `${hours}h` : `${hours / 24}d`) : '',
    dedup: dedup ? `${dedup.seconds}s` : '',
  };
}

/**
 * What consumers will no longer get after `changes`.
 * @param {TopicDetail} detail
 * @param {Record<string, string>} changes
 */
function lossesOf(detail, { queues, retention }) {
  const dropped = detail.queues.filter(({ queueId }) => queues && queueId >= Number(queues));
  const stranded = sum(dropped, (queue) => queue.messages);
  const age = retention === 'default' ? "the broker's retention" : retention;
  return [
    retention && notice('warn', `Consumers will skip the messages that are older than ${age}`),
    stranded > 0 &&
      notice('warn', `Consumers will lose ${plural(stranded, 'message')} in the queues that go`),
  ].filter(Boolean);
}

/** @param {TopicDetail} detail */
export function changeTopic(detail) {
  const { topic } = detail.settings[0];
  const before = settingsOf(detail);
  /** @type {Record<string, string>} */
  const ifCleared = { retention: 'default', dedup: 'off' };
  openAction({
    title: `Change ${topic}`,
    path: 'topic/update',
    fields: settingFields(before),
    plan(values) {
      const changed = Object.entries(values)
        .filter(([name, value]) => value !== before[name] && (value || name in ifCleared))
        .map(([name, value]) => [name, value || ifCleared[name]]);
      if (changed.length === 0) return {};
      const changes = Object.fromEntries(changed);
      const losses = lossesOf(detail, changes);
      return { params: { topic, ...changes }, preview: losses, asks: losses.length > 0 };
    },
    confirm: 'Save',
    done: () => `Changed ${topic}.`,
  });
}

/** @param {string} topic */
export function purgeTopic(topic) {
  openAction({
    title: `Purge ${topic}?`,
    path: 'topic/purge',
    async plan() {
      const { result } = await post('topic/purge', { topic, dryRun: true });
      const preview = notice(
        'bad',
        `This discards ${plural(result[0].messages, 'message')}, for good`,
        'Any that arrive before you confirm go too. The topic, its settings and its offsets stay.',
      );
      return { params: { topic }, preview, asks: true };
    },
    confirm: 'Purge',
    destroys: true,
    done: (result) => `Discarded ${plural(result[0].messages, 'message')} of ${topic}.`,
  });
}

/** @param {string} topic */
export function deleteTopic(topic) {
  openAction({
    title: `Delete ${topic}?`,
    path: 'topic/delete',
    async plan() {
      const { result } = await post('topic/delete', { topic, dryRun: true });
      const [{ messages, timers, groups }] = result;
      const waiting = timers > 0 ? ` and ${plural(timers, 'timer')}` : '';
      const preview = notice(
        'bad',
        `This deletes the topic and its ${plural(messages, 'message')}${waiting}, for good`,
        groups > 0 && `The offsets of ${plural(groups, 'group')} go with it.`,
      );
      return { params: { topic }, preview, asks: true };
    },
    confirm: 'Delete',
    destroys: true,
    done() {
      location.hash = href(['topics']);
      return `Deleted ${topic}.`;
    },
  });
}
