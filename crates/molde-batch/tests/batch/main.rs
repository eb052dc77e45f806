//! Whole jobs on a scripted model, from files as people save them to what is left on the disk.

mod daily;
mod documents;
mod labels;
mod migration;
mod processes;
mod quotes;
mod reading;
mod results;
mod resume;
mod sheets;
mod support;
