//! The permissions with dotted names, where `session` covers `session.write`.

/// The capabilities that mean something, each with what it allows in English and in Chinese.
#[rustfmt::skip]
pub(crate) const CAPABILITIES: [(&str, &str, &str); 17] = [
    ("bus", "Exchange requests and events with other plugins", "与其他插件交换请求和事件"),
    ("session.read", "Read your conversations", "读取你的对话"),
    ("session.write", "Start conversations and write in them", "创建对话并在其中发言"),
    ("agent.read", "See your assistants", "查看你的助手"),
    ("agent.write", "Create and change assistants", "创建和修改助手"),
    ("model.sample", "Ask your AI model questions", "向你的 AI 模型提问"),
    ("media.generate", "Have pictures, video and transcripts made", "生成图片、视频和转写"),
    ("usage.read", "See how many tokens are used", "查看 token 用量"),
    ("task.read", "See its background tasks", "查看它的后台任务"),
    ("task.write", "Run background tasks", "运行后台任务"),
    ("task.control", "Stop its background tasks", "停止它的后台任务"),
    ("network.fetch", "Use the websites that you allow it", "访问你允许的网站"),
    ("resource.read", "Read the folders that the app shares", "读取应用共享的文件夹"),
    ("resource.search", "Search the shared folders", "搜索共享文件夹"),
    ("resource.write", "Change and delete files in the shared folders", "修改和删除共享文件夹中的文件"),
    ("resource.materialize", "Copy files from the shared folders", "从共享文件夹复制文件"),
    ("resource.watch", "Notice changes in the shared folders", "监听共享文件夹的变化"),
];

pub(crate) fn covers(grant: &str, capability: &str) -> bool {
    capability.strip_prefix(grant).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
