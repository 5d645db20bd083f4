import { createRoot } from 'react-dom/client';
import { App } from './sidebar/app';
import { connect } from './sidebar/store';
import './common/base.css';

connect();
createRoot(document.getElementById('root') as HTMLElement).render(<App />);
