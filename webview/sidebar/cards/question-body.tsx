import type { Question } from '../../../src/protocol/prompts';
import { Markdown } from '../../common/markdown';
import { Button } from '../../toolkit';
import { openLink } from '../actions';
import { Form } from '../parts/form';
import type { ReplyProps } from './reply';

export function QuestionBody({ question, text, onType, onAnswer }: { question: Question } & ReplyProps) {
  return (
    <>
      <Markdown text={question.question} onLink={openLink} />
      {question.options.map((option, index) => (
        <Button
          key={index}
          className="option"
          appearance="secondary"
          onClick={() => onAnswer({ kind: 'reply', text: option })}
        >
          {option}
        </Button>
      ))}
      <Form action="Answer" onSubmit={() => onAnswer({ kind: 'reply', text: text.trim() })}>
        <input
          aria-label="Your answer"
          placeholder={question.options.length > 0 ? 'Or type your own answer' : 'Your answer'}
          required
          value={text}
          onChange={(event) => onType(event.target.value)}
        />
      </Form>
    </>
  );
}
