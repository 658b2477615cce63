//! The grants with dotted names, where `session` covers `session.write`.

use super::grants::{FULL_ACCESS, Grant, GrantState};

/// Lets a plugin exchange requests and events with other plugins and the app.
pub(crate) const BUS: &str = "bus";
pub(crate) const RESOURCE_WATCH: &str = "resource.watch";
pub(crate) const NETWORK_FETCH: &str = "network.fetch";
pub(crate) const SESSION_READ: &str = "session.read";
pub(crate) const SESSION_WRITE: &str = "session.write";
pub(crate) const TASK_WRITE: &str = "task.write";
pub(crate) const USAGE_READ: &str = "usage.read";

/// Those that mean something, each with what it allows in English and in Chinese.
#[rustfmt::skip]
pub(crate) const CAPABILITIES: [(&str, &str, &str); 17] = [
    (BUS, "Exchange requests and events with other plugins", "与其他插件交换请求和事件"),
    (SESSION_READ, "Read your conversations", "读取你的对话"),
    (SESSION_WRITE, "Start conversations and write in them", "创建对话并在其中发言"),
    ("agent.read", "See your assistants", "查看你的助手"),
    ("agent.write", "Create and change assistants", "创建和修改助手"),
    ("model.sample", "Ask your AI model questions", "向你的 AI 模型提问"),
    ("media.generate", "Have pictures, video and transcripts made", "生成图片、视频和转写"),
    (USAGE_READ, "See how many tokens are used", "查看 token 用量"),
    ("task.read", "See its background tasks", "查看它的后台任务"),
    (TASK_WRITE, "Run background tasks", "运行后台任务"),
    ("task.control", "Stop its background tasks", "停止它的后台任务"),
    (NETWORK_FETCH, "Use the websites that you allow it", "访问你允许的网站"),
    ("resource.read", "Read the folders that the app shares", "读取应用共享的文件夹"),
    ("resource.search", "Search the shared folders", "搜索共享文件夹"),
    ("resource.write", "Change and delete files in the shared folders", "修改和删除共享文件夹中的文件"),
    ("resource.materialize", "Copy files from the shared folders", "从共享文件夹复制文件"),
    (RESOURCE_WATCH, "Notice changes in the shared folders", "监听共享文件夹的变化"),
];
const WITH_FULL_ACCESS: [&str; 3] = [BUS, USAGE_READ, "task"];

pub(crate) fn covers(grant: &str, capability: &str) -> bool {
    capability.strip_prefix(grant).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The user's most specific decision, so that one part can be taken out of a broad grant.
pub(crate) fn decision(held: &[Grant], capability: &str) -> Option<GrantState> {
    let mut decided = held.iter().filter(|g| g.state != GrantState::Pending);
    let covering = decided.clone().filter(|g| covers(&g.name, capability));
    let comes_along = WITH_FULL_ACCESS.iter().any(|name| covers(name, capability));
    let full_access = decided.find(|g| comes_along && g.name == FULL_ACCESS);
    let nearest = covering.max_by_key(|grant| grant.name.len());
    nearest.or(full_access).map(|grant| grant.state)
}

pub(crate) fn is_revoked(held: &[Grant], capability: &str) -> bool {
    decision(held, capability) == Some(GrantState::Denied)
}
