import { memo, useState } from 'react';
import type { Setup } from '../../../src/protocol/views/sidebar';
import { IconButton } from '../../common/icon';
import { runFlow } from '../actions';
import { attempt, clearSent, getState, useStore } from '../store';
import { allAttached } from './attaching';
import { Attachments } from './attachments';
import { MessageBox } from './message-box';
import { CheckPicker, LimitsPicker, ModePicker, TeamPicker } from './pickers';
import { PlanSwitch } from './plan-switch';
import { useSettings } from './use-settings';
import './composer.css';

/** Starts a run, or messages the selected agent of the one that is shown. */
export const Composer = memo(function Composer({ setup }: { setup: Setup }) {
  const settings = useSettings(setup);
  const reader = useStore(({ run, selected }) => run?.agents.get(selected)?.name);
  const demo = useStore((state) => state.run?.demo);
  const isEmpty = useStore(({ draft, attachments, run }) => !draft.trim() && (!run || attachments.length === 0));
  const draftIn = useStore((state) => state.draftIn);
  const isAttaching = useStore((state) => state.attachingIn.includes(state.draftIn));
  const [sendingIn, setSendingIn] = useState<string[]>([]);
  const sending = sendingIn.includes(draftIn);
  const setSending = (isSending: boolean) =>
    setSendingIn((runs) => (isSending ? [...runs, draftIn] : runs.filter((run) => run !== draftIn)));
  const { live, solo, budget, mode, caps, check, model } = settings;

  const send = async () => {
    if (isEmpty || sending) return;
    const { draft, selected } = getState();
    setSending(true);
    // Enter can come before the check of what was just pasted.
    if (!(await allAttached()) || getState().draftIn !== draftIn) return setSending(false);
    const { attachments, plan } = getState();
    const accepted = await (live
      ? attempt('message', { run: draftIn, agent: selected, text: draft, attachments })
      : attempt('start', { task: draft, solo, plan, budget, mode, caps, check, attachments }));
    setSending(false);
    if (accepted) clearSent(draftIn, { draft, attachments });
  };

  return (
    <section className="composer" aria-label="Composer">
      <div className="composer-box">
        <Attachments />
        <MessageBox
          placeholder={live ? `Message ${reader}…` : 'Describe what to build…'}
          mentions={setup.mentions}
          onSend={() => void send()}
        />
        <div className="composer-bar">
          {!live && <TeamPicker {...settings} />}
          <ModePicker {...settings} noSandbox={setup.noSandbox} />
          {!demo && (
            <button
              type="button"
              className="icon-button model"
              title={model && `${model}. ${setup.tiers ?? ''}`}
              aria-label={`Model: ${model ?? 'none'}`}
              onClick={() => runFlow(model ? 'chooseModel' : 'setUpModel')}
            >
              <span className="ellipsis">{model?.split('/').at(-1) ?? 'Choose a model'}</span>
            </button>
          )}
          {!live && <PlanSwitch />}
          <span className="composer-reader ellipsis grow muted">
            {isAttaching ? 'attaching…' : live && !isEmpty && `to ${reader}`}
          </span>
          <IconButton
            icon="send"
            busy={sending || isAttaching}
            label="Send"
            disabled={isEmpty || sending}
            onClick={() => void send()}
          />
        </div>
      </div>
      <div className="composer-bar">
        <LimitsPicker {...settings} />
        <CheckPicker {...settings} />
        <span className="composer-hint grow muted">
          <span>@ agent · / command · # file</span>
        </span>
      </div>
    </section>
  );
});
