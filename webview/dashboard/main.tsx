import { createRoot } from 'react-dom/client';
import { App } from './app';
import '../common/base.css';

const root = document.getElementById('root');
if (root) createRoot(root).render(<App />);
