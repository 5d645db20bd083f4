/**
 * An empty file of this name in a run's folder marks a conversation with the product owner. Such a run can propose
 * tickets only if the backlog reopens it.
 */
export const CONVERSATION_MARK = 'product-owner';
