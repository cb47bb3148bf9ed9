//! Skills and their versions, in the current dialect and in that of the beta `skills-2025-10-02`.

mod bundle;
mod manifest;
mod object;
mod view;

pub use self::bundle::{Bundle, BundledFile, MAX_BUNDLE_BYTES};
pub use self::manifest::MANIFEST_FILE;
pub use self::object::{ANTHROPIC_SKILLS, BUILT_IN_SKILLS, Dialect, LATEST, Skill, SkillSource, SkillVersion};
pub use self::view::{DeletedView, SkillView, VersionView};
