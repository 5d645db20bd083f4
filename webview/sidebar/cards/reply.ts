import type { Answer } from '../../../src/protocol/prompts';

/** What is typed into a card is kept above it, so that it survives a look at another card. */
export interface ReplyProps {
  text: string;
  onType: (text: string) => void;
  onAnswer: (answer: Answer) => void;
}
